"""Pickles that releases wrote, the first under NumPy 1 so that every NumPy reads them."""

import dataclasses
import math
import pickle
import subprocess
import sys
from pathlib import Path

import infometrics as im
import numpy as np
import pytest
from infometrics import testing
from interface import MODULES, public_objects
from stand_ins import FirstColumn, Logistic

GOLDEN = Path(__file__).parents[1] / "golden"
TRUTH = ["ok"] * 4 + ["spam", "ok", "spam", "ok"] + ["spam"] * 4
SCORES = [step / 16 for step in range(2, 14)]


def load(name):
    return pickle.loads((GOLDEN / f"{name}_v1.pickle").read_bytes())


def rule():
    return im.fit_rule(TRUTH, SCORES, labels=["ok", "spam"], cv=2)


def report():
    evaluator = im.Evaluator(["a", "b"], reject="?", from_logits=True, on_invalid="count")
    evaluator.update(["a", "b", "c"], [[0.0, 2048.0], [0.0, -math.inf], [0.0, 0.0]], y_pred=["b", "?", "a"])
    return evaluator.report()


def report_with_intervals():
    evaluator = im.Evaluator(["ok", "spam"], intervals=True)
    evaluator.update(TRUTH * 9, SCORES * 9, sample_weight=[1, 0.5, 2] * 36)
    return evaluator.report()


def curve():
    return im.reject_curve([0, 1, 1, 0], [0.25, 0.5, 0.75, 1.0], y_pred=[1, 1, 1, 0])


def convention():
    return dataclasses.replace(testing.Convention.named("sklearn"), max_total=1000)


def oracle_matrix():
    return testing.oracle.confusion_matrix(["a", "b", "b"], ["a", "?", "b"], reject="?")


def design():
    from infometrics import densities

    return densities.evaluate([Logistic(0), Logistic(2)], [0.75, 0.25], [1.0, 2.0], [0, -1, 1])


def classifier():
    from infometrics.sklearn import MutualInformationClassifier

    features = np.array(SCORES)[:, None]
    return MutualInformationClassifier(FirstColumn(), max_reject_rate=0.5, cv=2).fit(features, TRUTH)


def test_a_rule_loads_and_decides():
    loaded = load("rule")
    assert (loaded.thresholds, loaded.confusion) == (rule().thresholds, rule().confusion)
    assert (loaded.scores, loaded.predict(7.0)) == ("score", "spam")
    assert loaded.predict([0.1, 0.5, 0.9]).tolist() == ["ok", "reject", "spam"]
    assert loaded.held_out.total == 12


def test_a_report_loads_with_every_figure():
    loaded = load("report")
    assert loaded == report()
    assert loaded.to_dict() == report().to_dict() | {"baseline_cross_entropy": None}
    assert (loaded.n, loaded.n_invalid, loaded.n_infinite, loaded.finite_cross_entropy) == (2, 1, 1, 2048)
    assert loaded.ni_interval() == report().ni_interval() == loaded.confusion.ni_interval()
    # It does not say whether every row came with scores.
    assert np.isnan([loaded.baseline_cross_entropy, *loaded.cross_entropy_interval()]).all()


def test_a_report_with_intervals_loads():
    loaded = pickle.loads((GOLDEN / "report_v2.pickle").read_bytes())
    fresh = report_with_intervals()
    # It holds the standard errors, and not the sizes of the weights that the rest of an interval goes by.
    assert loaded.cross_entropy_interval() == pytest.approx(fresh.cross_entropy_interval(), rel=0.1)
    assert loaded.ni_interval() == pytest.approx(fresh.ni_interval(), abs=0.03)
    assert pickle.loads(pickle.dumps(loaded)).ni_interval() == loaded.ni_interval()
    assert loaded.baseline_cross_entropy == loaded.confusion.target_entropy()


def test_a_curve_loads_with_every_point():
    loaded = load("curve")
    assert loaded.reject_rate.tolist() == [0, 0.25, 0.5, 0.75]
    assert loaded.selective_risk.tolist() == [0.25, 0, 0, 0]
    assert loaded.ni == pytest.approx(curve().ni, rel=1e-12)
    assert repr(loaded) == "RejectCurve(4 points, aurc=0.0625)"
    assert (loaded.augrc, np.isnan(loaded.thresholds).tolist()) == (curve().augrc, [True] * 4)
    assert pickle.loads(pickle.dumps(curve())).thresholds.tolist() == [0.25, 0.5, 0.75, 1]


def test_a_convention_loads():
    assert load("convention") == convention()


def test_the_oracles_matrix_loads():
    loaded = load("oracle_matrix")
    assert (loaded.labels, loaded.counts, loaded.ni) == (("a", "b"), [[1, 0, 0], [0, 1, 1]], 1)


def test_a_design_loads_and_decides():
    pytest.importorskip("scipy")
    loaded = load("design")
    assert loaded.predict([0, 1.5, 3]).tolist() == [0, -1, 1]
    assert loaded.confusion.counts == pytest.approx(design().confusion.counts, rel=1e-12)


def test_a_loaded_curve_and_design_can_be_drawn():
    pytest.importorskip("scipy")
    figure = pytest.importorskip("matplotlib.figure").Figure()
    from infometrics import plot

    assert len(plot.reject_curve(load("curve"), ax=figure.add_subplot()).lines) >= 2
    assert len(plot.design(load("design"), ax=figure.add_subplot()).lines) >= 2


def test_a_classifier_loads_decides_and_refits():
    clone = pytest.importorskip("sklearn.base").clone
    loaded, features = load("classifier"), np.array(SCORES)[:, None]
    assert loaded.rule_ == classifier().rule_
    assert loaded.predict([[0.1], [0.5], [0.9]]).tolist() == ["ok", "reject", "spam"]
    assert repr(loaded).startswith("MutualInformationClassifier(")
    assert clone(loaded).fit(features, TRUTH).rule_ == loaded.rule_


@pytest.mark.parametrize("module", MODULES)
def test_public_functions_and_classes_load_by_their_stored_names(module):
    """A saved grid search holds its scorer in this way."""
    pytest.importorskip(module, exc_type=ModuleNotFoundError)
    both = (pickle.loads(path.read_bytes()) for path in GOLDEN.glob("names_v*.pickle"))
    stored = [item for names in both for item in names.items() if item[0].rpartition(".")[0] == module]
    assert stored
    for path, data in stored:
        assert pickle.loads(data) is public_objects(module)[path]


@pytest.mark.parametrize("module", [name for name in MODULES if "testing" not in name])
def test_a_new_pickle_names_the_public_module(module):
    pytest.importorskip(module, exc_type=ModuleNotFoundError)
    assert {value.__module__ for value in public_objects(module).values()} == {module}


@pytest.mark.parametrize("name", sorted(path.name for path in GOLDEN.glob("*.pickle")))
def test_a_pickle_loads_in_a_process_that_has_imported_nothing(name):
    pytest.importorskip("sklearn")
    code = "import pickle, sys; sys.path.append(sys.argv[2]); pickle.load(open(sys.argv[1], 'rb'))"
    subprocess.run([sys.executable, "-c", code, GOLDEN / name, GOLDEN.parent / "support"], check=True)
