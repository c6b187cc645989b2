"""`labels=` as a mapping, as half of one, or as a pandas Series."""

import math
from collections import ChainMap, Counter, UserDict
from types import MappingProxyType

import infometrics as im
import numpy as np
import pytest
from infometrics.testing import oracle

pytestmark = pytest.mark.filterwarnings("error")

LABEL2ID = {"cat": 2, "dog": 0, "fox": 1}
ID2LABEL = {2: "cat", 0: "dog", 1: "fox"}
IN_ORDER = ["dog", "fox", "cat"]
TRUTH, SCORES = IN_ORDER * 20, (np.eye(3) * 0.7 + 0.1).tolist() * 20


def updated(evaluator):
    evaluator.update(TRUTH, SCORES)
    return evaluator.report()


CALLS = {
    "cross_entropy": lambda labels: im.cross_entropy(TRUTH, SCORES, labels=labels, class_weight=[1, 2, 3]),
    "perplexity": lambda labels: im.perplexity(TRUTH, SCORES, labels=labels),
    "confusion_matrix": lambda labels: im.confusion_matrix(TRUTH, TRUTH, labels=labels),
    "ConfusionMatrix": lambda labels: im.ConfusionMatrix(np.diag([1, 2, 3]), labels),
    "Evaluator": lambda labels: updated(im.Evaluator(labels)),
    "WindowedEvaluator": lambda labels: updated(im.WindowedEvaluator(labels, window=3600)),
    "fit_rule": lambda labels: im.fit_rule(TRUTH, SCORES, labels=labels).to_json(),
    "bayes_rule": lambda labels: im.bayes_rule(1 - np.eye(3), labels=labels).to_json(),
    "reject_curve": lambda labels: im.reject_curve(TRUTH, SCORES, labels=labels).aurc,
    "oracle loss": lambda labels: oracle.cross_entropy(TRUTH, SCORES, labels=labels),
    "oracle counting": lambda labels: oracle.confusion_matrix(TRUTH, TRUTH, labels=labels).labels,
    "oracle matrix": lambda labels: oracle.ConfusionMatrix(np.eye(3), labels).labels,
}


@pytest.mark.parametrize("name", CALLS)
def test_label2id_is_read_by_its_column_numbers(name):
    assert CALLS[name](LABEL2ID) == CALLS[name](IN_ORDER)


@pytest.mark.parametrize("module", [im, oracle])
def test_a_mapping_names_the_positive_class(module):
    loss = module.binary_cross_entropy(["spam"], [0.9], labels={"spam": 1, "ham": 0})
    assert loss == pytest.approx(-math.log(0.9))


@pytest.mark.parametrize("module", [im, oracle])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (MappingProxyType(LABEL2ID), IN_ORDER),
        ({"b": np.int8(1), "a": 0.0}, ["a", "b"]),
        ({"b": "1", "a": "0"}, ["a", "b"]),
        ({"spam": True, "ham": False}, ["ham", "spam"]),
        ({20: 1, 30: 0}, [30, 20]),
        ({0: 1, 1: 0}, [1, 0]),
        (ID2LABEL, [0, 1, 2]),
        ({"1": "cat", "0": "dog"}, ["0", "1"]),
        (Counter({0: 500, 1: 30}), [0, 1]),
        (dict.fromkeys(["b", "a"]), ["b", "a"]),
        ({"b": [0.5], "a": "Ant"}, ["b", "a"]),
        ({"b": 1, "a": 2}, ["b", "a"]),
    ],
)
def test_the_classes_of_a_mapping_are_its_keys(module, labels, expected):
    assert list(module.ConfusionMatrix(np.eye(len(labels)), labels).labels) == expected


@pytest.mark.parametrize("module", [im, oracle])
def test_a_mapping_that_reads_both_ways_is_refused(module):
    with pytest.raises(ValueError, match="either side"):
        module.ConfusionMatrix(np.eye(3), {0: 2, 1: 0, 2: 1})


def labels_of(labels):
    return list(im.Evaluator(labels).report().confusion.labels)


@pytest.mark.parametrize(
    "labels",
    [
        LABEL2ID.keys(),
        LABEL2ID.values(),
        ID2LABEL.keys(),
        ID2LABEL.values(),
        UserDict(LABEL2ID).keys(),
        UserDict(ID2LABEL).values(),
        ChainMap(LABEL2ID).keys(),
        {"b": 2, "a": 1},
        {"b": 2, "a": 1}.keys(),
    ],
)
def test_an_order_that_the_numbers_beside_it_contradict_is_refused(labels):
    with pytest.raises(ValueError, match=r"list .*in column order"):
        labels_of(labels)
    assert labels_of(list(labels)) == list(labels)


def test_half_of_an_ordered_mapping_is_a_list():
    assert labels_of({"b": 0, "a": 1}.keys()) == labels_of({0: "b", 1: "a"}.values()) == ["b", "a"]
    assert labels_of(UserDict(b=0, a=1).keys()) == ["b", "a"]


def test_a_series_is_its_values():
    pd = pytest.importorskip("pandas")
    assert labels_of(pd.Series([1, 0])) == [1, 0]
    assert labels_of(pd.Series(["b", "b", "a"]).drop_duplicates()) == ["b", "a"]
    for mapping in (LABEL2ID, ID2LABEL):
        with pytest.raises(ValueError, match="as a dict"):
            labels_of(pd.Series(mapping))
