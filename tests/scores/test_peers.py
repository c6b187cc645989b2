"""On ordinary input we agree with PyTorch and scikit-learn."""

import infometrics as im
import numpy as np
import pytest


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="PyTorch is a large download: `make peers` installs it")


@pytest.fixture(scope="module")
def metrics():
    return pytest.importorskip("sklearn.metrics", reason="needs the sklearn extra")


@pytest.fixture(params=[2, 10, 300])
def batch(request):
    rng = np.random.default_rng(request.param)
    logits = 2 * rng.standard_normal((400, request.param))
    return rng.integers(request.param, size=400), logits, rng.random(400)


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-12)])
def test_index_targets_against_torch(torch, batch, reduction, smoothing, weighted, dtype, tolerance):
    labels, logits, draws = batch
    labels, logits = np.where(draws < 0.1, -100, labels), logits.astype(dtype)
    weights = 0.5 + draws[: logits.shape[1]] if weighted else None
    options = {"ignore_index": -100, "label_smoothing": smoothing, "reduction": reduction}
    theirs = torch.nn.functional.cross_entropy(
        torch.tensor(logits).double(),
        torch.tensor(labels),
        torch.tensor(weights) if weighted else None,
        **options,
    )
    ours = im.cross_entropy(labels, logits, from_logits=True, class_weight=weights, **options)
    # PyTorch rounds 1 + x before its logarithm, so its own small losses are off by up to an epsilon.
    np.testing.assert_allclose(ours, theirs.numpy(), rtol=tolerance, atol=np.finfo(float).eps)


def test_soft_targets_entropy_and_divergence_against_torch(torch, batch):
    logits, other = batch[1], batch[1][::-1].copy()
    p, q = (torch.distributions.Categorical(logits=torch.tensor(rows)) for rows in (other, logits))
    pairs = [
        (
            im.cross_entropy(softmax(other), logits, from_logits=True),
            torch.nn.functional.cross_entropy(q.logits, p.probs),
        ),
        (im.entropy(other, from_logits=True), p.entropy().mean()),
        (im.kl_divergence(other, logits, from_logits=True), torch.distributions.kl_divergence(p, q).mean()),
    ]
    for ours, theirs in pairs:
        assert ours == pytest.approx(theirs.item(), rel=1e-12)


def test_binary_against_torch(torch, batch):
    logits, shares = batch[1], softmax(batch[1][::-1])
    theirs = torch.nn.functional.binary_cross_entropy_with_logits(torch.tensor(logits), torch.tensor(shares))
    assert im.binary_cross_entropy(shares, logits, from_logits=True) == pytest.approx(
        theirs.item(), rel=1e-12
    )


def test_log_loss_against_sklearn(metrics, batch):
    labels, logits, weights = batch
    scores = softmax(logits)
    theirs = metrics.log_loss(labels, scores, labels=range(scores.shape[1]), sample_weight=weights)
    assert im.cross_entropy(labels, scores, sample_weight=weights) == pytest.approx(theirs, rel=1e-12)
    theirs = metrics.log_loss(labels % 2, scores[:, 1])
    assert im.binary_cross_entropy(labels % 2, scores[:, 1]) == pytest.approx(theirs, rel=1e-12)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_information_against_sklearn(metrics, batch):
    labels, logits, draws = batch
    decided = np.where(draws < 0.6, labels, logits.argmax(axis=1))
    matrix = im.confusion_matrix(labels, decided)
    assert matrix.counts[:, :-1].tolist() == metrics.confusion_matrix(labels, decided).tolist()
    assert matrix.mutual_information() == pytest.approx(metrics.mutual_info_score(labels, decided), rel=1e-12)
    for norm in ("arithmetic", "geometric", "min", "max"):
        theirs = metrics.normalized_mutual_info_score(labels, decided, average_method=norm)
        assert matrix.normalized_information(norm) == pytest.approx(theirs, rel=1e-12)
    # Homogeneity is NI, with a reject as one more cluster.
    decided[draws > 0.9] = -1
    theirs = metrics.homogeneity_score(labels, decided)
    assert im.normalized_information(labels, decided, reject=-1) == pytest.approx(theirs, rel=1e-12)
