"""What is left when the function under test kills the process."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import faulty_metrics as faulty
import numpy as np
import pytest
from kit_messages import message_of

CRASHING_TEST = """
import ctypes
import infometrics as im
from infometrics import testing

def kernel(p):
    return im.entropy(p) if p.flags.aligned else ctypes.string_at(0)

def test_kernel():
    testing.check_entropy(kernel)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="ctypes turns the fault into an exception there")
def test_pytests_last_words_give_the_seed_and_a_script_of_the_call(tmp_path):
    (tmp_path / "test_kernel.py").write_text(CRASHING_TEST)
    command = [sys.executable, "-m", "pytest", "test_kernel.py"]
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    seed, path = re.search(r"<infometrics: seed=(\d+), input in (.*?)>", run.stderr).groups()
    script, calls = Path(path).read_text(), []
    assert f"seed={seed} " in script
    exec(script, {"fn": lambda p: calls.append(p) or 0})
    assert not calls[-1].flags.aligned
    np.testing.assert_allclose(calls[-1].sum(axis=1), 1, atol=0.01)


def test_a_check_that_ends_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    during = []
    message_of(faulty.ENTROPY, lambda p: during.extend(tmp_path.iterdir()) or -1, max_examples=1)
    assert during
    assert not list(tmp_path.iterdir())


def test_a_check_runs_where_no_file_can_be_written(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert faulty.ENTROPY(faulty.entropy, max_classes=2, max_examples=1) is None
