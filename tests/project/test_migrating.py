"""Runs both sides of each row of docs/guides/migrating.md that maps one call to another."""

import math
import re
from pathlib import Path
from types import SimpleNamespace

import infometrics as im
import numpy as np
import pytest

PAGE = (Path(__file__).parents[2] / "docs/guides/migrating.md").read_text("utf-8")
RANDOM = np.random.default_rng(0)
TRUTH, DECISIONS = RANDOM.integers(3, size=(2, 40))
LOGITS, OTHER_LOGITS = RANDOM.normal(size=(2, 40, 3))
NAMES = np.array(["cat", "dog", "fox"])


def rows(heading):
    """Each whole call in a table's first column, with the call that replaces it."""
    table = PAGE.split(f"### {heading}\n")[1].split("|---|---|\n")[1].split("\n\n")[0]
    cells = [[re.findall("`(.*?)`", cell) for cell in line.split(" | ")] for line in table.splitlines()]
    is_whole = re.compile(r"\w+\((?!\.\.\.).*\)").fullmatch
    return [(theirs, ours[0]) for calls, ours in cells for theirs in calls if is_whole(theirs)]


def assert_same(theirs, ours, their_names, **arguments):
    expected = eval(theirs, their_names | arguments)
    found = eval(ours, vars(im) | {"math": math, "np": np} | arguments)
    np.testing.assert_allclose(found, np.asarray(expected), rtol=1e-5)


@pytest.mark.parametrize("names", [NAMES, np.array([-1, 4, 7])], ids=["strings", "integers"])
@pytest.mark.parametrize(("theirs", "ours"), rows("scikit-learn"))
def test_scikit_learn(theirs, ours, names):
    metrics = pytest.importorskip("sklearn.metrics", reason="needs the sklearn extra")
    size = 2 if "proba[" in theirs else 3
    proba = np.exp(LOGITS[:, :size]) / np.exp(LOGITS[:, :size]).sum(axis=1, keepdims=True)
    arguments = {"y": names[TRUTH % size], "pred": names[DECISIONS], "clusters": np.arange(40) % 5 - 1}
    model = SimpleNamespace(classes_=names[:size])
    assert_same(theirs, ours, vars(metrics), proba=proba, model=model, **arguments)


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is a large download: `make peers` installs it")


def tensors(torch, theirs):
    logits, y = torch.tensor(LOGITS), torch.tensor(TRUTH)
    p, q = logits.softmax(1), torch.tensor(OTHER_LOGITS).softmax(1)
    if theirs.startswith("binary"):
        p[0], y = 0, (q > 0.3).double()
    elif theirs.startswith(("cross_entropy", "nll_loss", "Perplexity")):
        y[0] = -100
    if theirs.startswith("Perplexity"):
        logits, y = logits[None], y[None]
    pred = torch.tensor(DECISIONS)
    return {"logits": logits, "x": logits, "log_proba": p.log(), "y": y, "p": p, "q": q, "pred": pred, "K": 3}


@pytest.mark.parametrize(("theirs", "ours"), rows("PyTorch"))
def test_pytorch(torch, theirs, ours):
    assert_same(theirs, ours, vars(torch.nn.functional), **tensors(torch, theirs))


@pytest.mark.parametrize(("theirs", "ours"), rows("torchmetrics"))
def test_torchmetrics(torch, theirs, ours):
    names = {}
    for part in ("text", "regression", "classification", "clustering"):
        names |= vars(pytest.importorskip(f"torchmetrics.{part}", reason="`make peers` installs it"))
    assert_same(theirs, ours, names, **tensors(torch, theirs))
