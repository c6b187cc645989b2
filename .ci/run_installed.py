"""Runs pytest for check_wheel.py, and fails unless it ran on the wheel, back end and GIL state meant.

The first argument is the back end to expect, or `any`; the rest go to pytest.
"""

import sys
import sysconfig
from pathlib import Path

import infometrics
import numpy
import pytest


def main(expected: str, *arguments: str) -> int:
    simd = infometrics.build_info()["simd"]
    print(f"Python {sys.version}, NumPy {numpy.__version__}, back end {simd}", flush=True)
    if not Path(infometrics.__file__).resolve().is_relative_to(Path(sys.prefix).resolve()):
        sys.exit(f"{infometrics.__file__} is not from the wheel")
    if expected not in ("any", simd):
        sys.exit(f"the back end is {simd}, not {expected}")
    status = pytest.main(["-q", "-p", "no:cacheprovider", *arguments])
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        # Once an import has turned the GIL on, it stays on.
        if sys._is_gil_enabled():
            sys.exit("the GIL was turned on")
        print("The GIL stayed off.")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
