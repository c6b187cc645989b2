"""The long campaign: `python tests/fuzz_campaign.py [MINUTES]`, or `make fuzz`.

Each round runs one file of property tests on fresh random examples, on the next back end and thread count.
It goes on for at least MINUTES, and until every file has run on every back end.
"""

import itertools
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import infometrics as im

FILES = [
    path
    for path in sorted(Path(__file__).parent.rglob("test_properties_*.py"))
    if "back_ends" not in path.name
]
BACK_ENDS = im.build_info()["simd_available"]
THREADS = ("1", "2", "5")


def rounds():
    for lap, back_end in enumerate(itertools.cycle(BACK_ENDS)):
        for step, file in enumerate(FILES):
            threads = THREADS[(lap // len(BACK_ENDS) + step) % len(THREADS)]
            yield file, {"INFOMETRICS_SIMD": back_end, "INFOMETRICS_NUM_THREADS": threads}


def main(minutes):
    start, failed = time.monotonic(), []
    for done, (file, variables) in enumerate(rounds()):
        if time.monotonic() - start >= 60 * minutes and done >= len(FILES) * len(BACK_ENDS):
            break
        arguments = ["-m", "pytest", "-q", "--tb=short", "--hypothesis-profile=long"]
        arguments += [f"--hypothesis-seed={secrets.randbelow(2**32)}", os.path.relpath(file)]
        command = " ".join([*map("=".join, variables.items()), "python", *arguments])
        print(f"[{(time.monotonic() - start) / 60:.1f} min] {command}", flush=True)
        if subprocess.run([sys.executable, *arguments], env=os.environ | variables, check=False).returncode:
            failed.append(command)
    print(f"{len(failed)} rounds failed in {(time.monotonic() - start) / 60:.1f} minutes", *failed, sep="\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if len(sys.argv) > 1 else 20))
