"""The properties of the vector kernels, on the back ends that this process is not using."""

import os
import subprocess
import sys
from pathlib import Path

import infometrics as im
import pytest

INFO = im.build_info()
FILES = [str(Path(__file__).with_name(f"test_properties_{name}.py")) for name in ("losses", "laws")]


@pytest.mark.parametrize("back_end", [name for name in INFO["simd_available"] if name != INFO["simd"]])
def test_another_back_end(back_end):
    # INFOMETRICS_SIMD is read at import.
    run = {"env": os.environ | {"INFOMETRICS_SIMD": back_end}, "capture_output": True, "text": True}
    in_use = subprocess.run(
        [sys.executable, "-c", "import infometrics as im; print(im.build_info()['simd'])"], **run
    )
    assert in_use.stdout.strip() == back_end
    tests = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-qx",
            "-p",
            "no:cacheprovider",
            "-k",
            "not public and not perplexity",
            *FILES,
        ],
        **run,
    )
    assert tests.returncode == 0, tests.stdout[-6000:]
