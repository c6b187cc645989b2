"""Holds every public name, parameter, default and flag to `interface.txt`.

A line that goes or changes there breaks a program, and so needs its entry in the changelog.
"""

from pathlib import Path

import pytest
from infometrics._cli.main import _parser
from interface import MODULES, command_lines, module_lines

RECORDED = (Path(__file__).parents[1] / "golden" / "interface.txt").read_text("utf-8").splitlines()


def module_of(line):
    return max((module for module in MODULES if line.startswith(f"{module}.")), key=len, default=None)


def assert_recorded(lines, module):
    recorded = {line for line in RECORDED if module_of(line) == module}
    assert sorted(recorded - set(lines)) == [], "these were public, and are gone or changed"
    assert sorted(set(lines) - recorded) == [], "these are public, and not in interface.txt"


@pytest.mark.parametrize("module", MODULES)
def test_a_module_has_the_recorded_names_and_parameters(module):
    pytest.importorskip(module, exc_type=ModuleNotFoundError)
    assert_recorded(list(module_lines(module)), module)


def test_the_commands_have_the_recorded_flags():
    assert_recorded(list(command_lines(_parser())), None)
