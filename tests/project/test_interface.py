"""Holds every public name, parameter, default and flag to three lists.

`interface_released.txt` never changes. Whatever is made public later gets its lines in `interface_added.txt`.
A released line that the changelog breaks goes in `interface_withdrawn.txt`.
"""

import re
from pathlib import Path

import pytest
from infometrics._cli.main import _parser
from interface import MODULES, command_lines, module_lines

GOLDEN = Path(__file__).parents[1] / "golden"
RELEASED, ADDED, WITHDRAWN = (
    set((GOLDEN / f"interface_{name}.txt").read_text("utf-8").splitlines())
    for name in ("released", "added", "withdrawn")
)


def module_of(line):
    return max((module for module in MODULES if line.startswith(f"{module}.")), key=len, default=None)


def assert_recorded(lines, module):
    recorded = {line for line in (RELEASED - WITHDRAWN) | ADDED if module_of(line) == module}
    assert sorted(recorded - set(lines)) == [], "these were public, and are gone or changed"
    assert sorted(set(lines) - recorded) == [], "these are public, and not in interface_added.txt"


@pytest.mark.parametrize("module", MODULES)
def test_a_module_has_the_recorded_names_and_parameters(module):
    pytest.importorskip(module, exc_type=ModuleNotFoundError)
    assert_recorded(list(module_lines(module)), module)


def test_the_commands_have_the_recorded_flags():
    assert_recorded(list(command_lines(_parser())), None)


def test_released_calls_need_no_new_argument():
    needed = [
        re.fullmatch(r"(.*)\([^=]*, \w+\)|(.*)\(\d+: \w+\)|(\S+ \S+) .*, required", line) for line in ADDED
    ]
    released = {*RELEASED, *(" ".join(line.split()[:2]) for line in RELEASED)}
    assert [match[0] for match in needed if match and match[match.lastindex] in released] == []
