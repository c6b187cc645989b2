"""Runs a program that limits its own address space."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import resource, sys

def leave(mebibytes):
    in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + mebibytes * 2**20, resource.RLIM_INFINITY))
"""


def printed_when_short_of_memory(program, arguments):
    """The lines of `program`, which calls `leave` with the memory that is to stay free."""

    def run(program):
        # Freed memory must go back to the system, or the calls would find it again.
        environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "131072", "INFOMETRICS_NUM_THREADS": "1"}
        command = [sys.executable, "-c", PRELUDE + program, *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    if sys.platform != "linux" or run("leave(8); bytearray(2**26)").returncode == 0:
        pytest.skip("needs Linux's limit on address space, which an emulator ignores")
    done = run(program)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()
