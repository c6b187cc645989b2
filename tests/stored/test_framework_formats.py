"""What `Scores` and `scorer` leave in checkpoints and saved searches, against the files that pin it."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from stand_ins import FirstColumn

GOLDEN = Path(__file__).parents[1] / "golden"


@pytest.fixture
def torch():
    pytest.importorskip("torchmetrics", reason="PyTorch is a large download: `make peers` installs it")
    return pytest.importorskip("torch")


def empty_scores():
    from infometrics.torchmetrics import Scores

    scores = Scores([3, 7], reject=-1, ignore_index=-100)
    scores.persistent(True)
    return scores


def filled_scores(torch):
    """Its losses are 0 and infinity, whose bits no back end can change."""
    scores, preds = empty_scores(), torch.tensor([0.0, 1.0, 0.0, 0.5])
    scores.update(preds, torch.tensor([3, 7, 7, -100]), y_pred=torch.tensor([3, 7, -1, 3]))
    return scores


def stored_state(torch):
    return torch.load(GOLDEN / "scores_state_v1.pt", weights_only=True)


def test_a_state_dict_is_written_as_it_was(torch):
    written, stored = filled_scores(torch).state_dict(), stored_state(torch)
    assert list(written) == list(stored) == ["totals"]
    assert (written["totals"].dtype, written["totals"].tolist()) == (torch.uint8, stored["totals"].tolist())


def test_a_state_dict_loads_and_goes_on(torch):
    scores = empty_scores()
    scores.load_state_dict(stored_state(torch))
    scores.update(torch.tensor([0.5]), torch.tensor([3]))
    figures = scores.compute()
    assert [figures[name] for name in ("n", "n_infinite", "reject_rate", "ni")] == [4, 1, 0.25, 1]
    assert figures["finite_cross_entropy"] == pytest.approx(math.log(2) / 3)


def test_a_pickled_metric_keeps_the_names_of_its_attributes(torch):
    """The rest of that pickle is torchmetrics' own, and changes with its version."""
    from torchmetrics import SumMetric

    ours = filled_scores(torch).__getstate__().keys() - SumMetric().__getstate__().keys()
    assert ours == {"_empty", "_evaluator", "_has_intervals"}


def test_a_scorer_loads_and_scores():
    sklearn = pytest.importorskip("sklearn", reason="infometrics.sklearn needs scikit-learn")
    from infometrics.sklearn import scorer

    stored = (GOLDEN / "scorer_v1.pickle").read_bytes()
    with sklearn.config_context(enable_metadata_routing=True):
        fresh = scorer("neg_cross_entropy", reject="?").set_score_request(sample_weight="weights")
    assert pickle.dumps(fresh, protocol=4) == stored
    loaded, features, truth = pickle.loads(stored), np.array([[0.5], [0.25]]), ["a", "b"]
    assert repr(loaded) == "scorer('neg_cross_entropy', reject='?')"
    assert loaded.get_metadata_routing().score.requests == {"sample_weight": "weights"}
    assert loaded(FirstColumn().fit(features, truth), features, truth) == pytest.approx(-1.5 * math.log(2))
