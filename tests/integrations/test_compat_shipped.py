"""Runs the tests that scikit-learn ships for the four functions, from the installed package, on ours."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from infometrics import compat

sklearn = pytest.importorskip("sklearn", minversion="1.9", reason="compat follows scikit-learn 1.9")

FILES = [
    "tests/test_classification.py",
    "tests/test_common.py",
    "cluster/tests/test_common.py",
    "cluster/tests/test_supervised.py",
]
# It expects two weights of 2**63 - 1 to add up to -2. test_compat.py has the right sum.
EXPECTS_A_WRONG_VALUE = "test_confusion_matrix_dtype"


@pytest.mark.skipif(not sklearn.__version__.startswith("1.9."), reason="compat follows scikit-learn 1.9")
def test_scikit_learn_s_own_tests_pass(tmp_path):
    metrics, report = Path(sklearn.__file__).parent / "metrics", tmp_path / "report.json"
    path = [str(Path(__file__).parents[1] / "support"), str(Path(compat.__file__).parents[2])]
    # Without a file of settings of its own, pytest would take those of any project above the package.
    (tmp_path / "pytest.ini").write_text(
        "[pytest]\naddopts = -q --assert=plain -p compat_plugin -p no:cacheprovider\n"
    )
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-c",
            "pytest.ini",
            "--confcutdir",
            metrics.parent,
            *(metrics / name for name in FILES),
        ],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(path), "COMPAT_REPORT": str(report)},
        capture_output=True,
        text=True,
    )
    assert report.exists(), run.stdout + run.stderr
    found = json.loads(report.read_text())
    failed = [name.split()[0] for name, outcome in found["outcomes"].items() if outcome == "failed"]
    assert failed == [EXPECTS_A_WRONG_VALUE], run.stdout
    assert "cm[1, 1] == -2" in run.stdout.partition("\n>")[2].splitlines()[0]
    assert sorted(found["calls"]) == compat.__all__
    assert list(found["outcomes"].values()).count("passed") > 80, run.stdout
