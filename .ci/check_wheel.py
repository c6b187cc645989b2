"""Installs a built wheel in fresh environments, with no Rust on the PATH, and runs the tests on it.

Each environment has NumPy, pytest and hypothesis, so tests of other packages skip unless they are asked for.
Arguments after `--` go to pytest.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from minimums import minimums

ROOT = Path(__file__).resolve().parents[1]
# These would hide the wheel, or decide what the check is there to observe.
UNSET = {"PYTHONPATH", "PYTHONHOME", "PYTHON_GIL", "INFOMETRICS_SIMD", "VIRTUAL_ENV"}
# What tests/cli uses beside the `cli` extra.
COMMAND_TESTS_NEED = ["pandas", "prometheus-client", "scipy"]


def check(python: str, options: argparse.Namespace, folder: Path) -> None:
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    inside = str(scripts / "python")
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}

    def run(*command: str, path: str) -> None:
        subprocess.run(command, env=environment | {"PATH": path}, cwd=ROOT, check=True)

    def pip(*arguments: str) -> None:
        flags = ["--quiet", "--only-binary=:all:", "--disable-pip-version-check"]
        run(inside, "-m", "pip", *arguments, *flags, path=str(scripts))

    run(python, "-m", "venv", str(folder), path=environment["PATH"])
    numpy = minimums()["numpy"] if options.numpy == "oldest" else "numpy"
    # pip picks the wheel for this Python. Once it is named by its path, no release can stand in for it.
    dist = str(options.dist.resolve())
    pip("download", "--no-index", "--no-deps", "--find-links", dist, "--dest", str(folder), "infometrics")
    (wheel,) = folder.glob("*.whl")
    extras = f"[{','.join(options.extras)}]" if options.extras else ""
    pip("install", "--no-compile", f"{wheel}{extras}", numpy, "pytest", "hypothesis", *options.add)
    emulator = [options.qemu, "-cpu", options.cpu] if options.cpu else []
    expected = "portable" if options.cpu else "any"
    tests = [inside, str(ROOT / ".ci" / "run_installed.py"), expected, *options.pytest]
    run(*emulator, *tests, path=os.pathsep.join([str(scripts), environment["PATH"]]))


def works(python: str) -> bool:
    # A version manager's shim can be on the PATH without its Python.
    found = shutil.which(python)
    return found is not None and subprocess.run([found, "-c", ""], capture_output=True).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dist", type=Path, default=ROOT / "dist", help="the folder of wheels")
    parser.add_argument("--python", nargs="+", default=[sys.executable], help="names or paths")
    parser.add_argument("--numpy", choices=["oldest", "newest"], default="newest")
    parser.add_argument("--add", nargs="+", default=[], metavar="PACKAGE", help="install these too")
    parser.add_argument("--extras", nargs="+", default=[], metavar="EXTRA", help="install these extras")
    parser.add_argument(
        "--commands",
        action="store_true",
        help="install what tests/cli needs and run it. A test that lacks a package fails",
    )
    parser.add_argument("--cpu", help="run under QEMU as this x86-64 CPU, which must lack AVX2")
    parser.add_argument("--qemu", default=os.environ.get("QEMU_X86_64", "qemu-x86_64"))
    parser.add_argument("pytest", nargs="*")
    options = parser.parse_args()
    if not any(options.dist.glob("infometrics-*.whl")):
        parser.error(f"no wheel in {options.dist}: run `make wheels`")
    if options.cpu and not shutil.which(options.qemu):
        parser.error(f"no {options.qemu}: install qemu-user, or set QEMU_X86_64")
    if options.commands:
        options.extras += ["cli"]
        options.add += COMMAND_TESTS_NEED
        options.pytest += ["-p", "no_missing_packages", "-o", "testpaths=tests/cli"]

    outcomes = {}
    for python in options.python:
        if not works(python):
            outcomes[python] = "NOT RUN, no such Python"
            continue
        with tempfile.TemporaryDirectory(prefix="infometrics-", ignore_cleanup_errors=True) as folder:
            try:
                check(python, options, Path(folder))
                outcomes[python] = "passed"
            except subprocess.CalledProcessError as error:
                outcomes[python] = f"FAILED with status {error.returncode}"
    for python, outcome in outcomes.items():
        print(f"{python}, {options.numpy} NumPy: {outcome}")
    return int(set(outcomes.values()) != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
