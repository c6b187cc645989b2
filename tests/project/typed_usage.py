"""Documented calls that type checkers must accept. `make lint` gives this file to mypy and to pyright."""

from typing import Literal, assert_type

import infometrics as im


def sums_of_evaluators(evaluators: list[im.Evaluator]) -> None:
    # The sum of no items is 0, so the checkers need a start or a test before they allow a method.
    total = assert_type(sum(evaluators), im.Evaluator | Literal[0])
    if total != 0:
        assert_type(total.report(), im.Report)
    assert_type(sum(evaluators[1:], evaluators[0]).report(), im.Report)


def sums_of_matrices(matrices: list[im.ConfusionMatrix]) -> None:
    total = assert_type(sum(matrices), im.ConfusionMatrix | Literal[0])
    if total != 0:
        assert_type(total, im.ConfusionMatrix)
    assert_type(sum(matrices[1:], matrices[0]), im.ConfusionMatrix)
