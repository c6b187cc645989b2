"""`infometrics.torchmetrics.Scores` in one process."""

import copy
import io
import math
import pickle

import infometrics as im
import pytest

pytest.importorskip("torchmetrics", reason="PyTorch is a large download: `make peers` installs it")

import torch
from infometrics.torchmetrics import Scores
from torch.nn.functional import cross_entropy
from torchmetrics import MetricCollection
from torchmetrics.classification import MulticlassAccuracy
from torchmetrics.utilities.exceptions import TorchMetricsUserError
from torchmetrics.wrappers import Running


def batch(*rows, classes=3):
    """Logits with the classes last, and their targets."""
    random = torch.Generator().manual_seed(sum(rows))
    return torch.randn(*rows, classes, generator=random), torch.randint(classes, rows, generator=random)


BATCHES = [batch(rows) for rows in (40, 7, 0, 1, 300)]


def evaluator_of(batches, **options):
    evaluator = im.Evaluator(3, from_logits=True, **options)
    evaluator.update(torch.cat([target for _, target in batches]), torch.cat([preds for preds, _ in batches]))
    return evaluator


def fed(batches=BATCHES, **options):
    scores = Scores(3, from_logits=True, **options)
    for each in batches:
        scores.update(*each)
    return scores


def held(scores):
    return im.Evaluator.from_bytes(scores.totals.numpy().tobytes())


def assert_figures(figures, evaluator, prefix=""):
    names = "n n_invalid n_infinite cross_entropy finite_cross_entropy perplexity ni accuracy"
    names += " error_rate reject_rate"
    expected = {
        name: figure for name, figure in evaluator.report().to_dict().items() if name in names.split()
    }
    found = {name: figures[prefix + name].item() for name in expected}
    assert {name: figure if math.isfinite(figure) else None for name, figure in found.items()} == expected


def test_batches_add_up_to_one_call():
    figures = fed().compute()
    assert_figures(figures, evaluator_of(BATCHES))
    preds, target = map(torch.cat, zip(*BATCHES, strict=True))
    assert figures["cross_entropy"] == pytest.approx(cross_entropy(preds.double(), target).item(), rel=1e-6)
    for name, figure in figures.items():
        assert (figure.shape, figure.dtype) == ((), torch.int64 if name[:2] in ("n", "n_") else torch.float64)


def test_a_call_gives_its_batch_and_keeps_them_all():
    scores = Scores(3, from_logits=True, compute_with_cache=True)
    for count, (preds, target) in enumerate(BATCHES, 1):
        assert_figures(scores(preds.clone().requires_grad_(), target), evaluator_of([(preds, target)]))
        assert_figures(scores.compute(), evaluator_of(BATCHES[:count]))
        assert scores.update_count == count


def test_a_compiled_step_adds_every_batch():
    scores = Scores(3, from_logits=True)

    @torch.compile(backend="eager")
    def step(preds, target):
        scores.update(preds + 0, target)
        return scores(preds, target)["n"]

    assert [step(*each) for each in BATCHES] == [len(target) for _, target in BATCHES]
    assert held(scores) == evaluator_of(BATCHES * 2)


def test_a_collection_passes_each_keyword_to_those_that_take_it():
    collection = MetricCollection([Scores(3, from_logits=True), MulticlassAccuracy(3)])
    assert collection(*batch(2), sample_weight=torch.tensor([0, 1]))["n"] == 1


def test_a_subclass_can_pick_one_figure():
    class Information(Scores):
        def compute(self):
            return super().compute()["ni"]

    scores = Information(3, from_logits=True)
    assert [scores(*BATCHES[at]) for at in (0, 1)] == [
        evaluator_of([each]).report().ni for each in BATCHES[:2]
    ]
    assert scores.compute() == evaluator_of(BATCHES[:2]).report().ni


@pytest.mark.parametrize("method", ["update", "forward"])
def test_a_refused_batch_loses_nothing(method):
    scores = fed()
    with pytest.raises(ValueError, match=r"(?s)row 1.*y_true is target"):
        getattr(scores, method)(torch.zeros(2, 3), torch.tensor([0, 3]))
    with pytest.raises(TypeError, match="must be a tensor"):
        getattr(scores, method)([[0.0, 0.0, 0.0]], [0])
    assert held(scores) == evaluator_of(BATCHES)


def test_reset_starts_again_with_the_same_options():
    scores = fed(ignore_index=1)
    scores.reset()
    with pytest.warns(UserWarning, match="before the ``update``"):
        assert_figures(scores.compute(), im.Evaluator(3))
    scores.update(*BATCHES[0])
    assert held(scores) == evaluator_of(BATCHES[:1], ignore_index=1)


def saved_and_loaded(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), **options)


@pytest.mark.parametrize(
    "copied",
    [
        Scores.clone,
        copy.deepcopy,
        lambda scores: pickle.loads(pickle.dumps(scores)),
        lambda scores: saved_and_loaded(scores, weights_only=False),
    ],
)
def test_a_copy_goes_its_own_way(copied):
    scores = fed(BATCHES[:2])
    twin = copied(scores)
    for each in BATCHES[2:]:
        twin(*each)
    assert (held(scores), held(twin)) == (evaluator_of(BATCHES[:2]), evaluator_of(BATCHES))


@pytest.mark.parametrize(
    "cast",
    [
        lambda scores: scores.half(),
        lambda scores: scores.to(torch.bfloat16),
        lambda scores: scores.set_dtype(torch.float16),
        lambda scores: torch.nn.Sequential(scores).half().type(torch.float32),
        lambda scores: torch.nn.Sequential(scores).to("meta").to_empty(device="cpu"),
    ],
)
def test_casts_and_moves_leave_the_totals_exact(cast):
    scores = fed(BATCHES[:2])
    cast(scores)
    for each in BATCHES[2:]:
        scores.update(*each)
    assert_figures(scores.compute(), evaluator_of(BATCHES))
    scores.reset()
    assert held(scores) == im.Evaluator(3, from_logits=True)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16])
def test_a_model_s_checkpoint_restores_the_totals(dtype):
    scores, restored = fed(BATCHES[:2]), fed(BATCHES[4:], compute_with_cache=True)
    assert scores.state_dict() == {}
    scores.persistent(True)
    stored = saved_and_loaded(
        copy.deepcopy(torch.nn.ModuleDict({"scores": scores}).state_dict()), weights_only=True
    )
    restored.compute()
    torch.nn.ModuleDict({"scores": restored}).load_state_dict({key: stored[key].to(dtype) for key in stored})
    assert_figures(restored.compute(), evaluator_of(BATCHES[:2]))
    for each in BATCHES[2:]:
        restored.update(*each)
    assert held(restored) == evaluator_of(BATCHES)


def test_the_figures_are_on_the_metric_s_device():
    scores = fed().to("meta")
    assert {figure.device.type for figure in [*scores.compute().values(), *scores(*BATCHES[0]).values()]} == {
        "meta"
    }


@pytest.mark.filterwarnings("ignore:torch.distributed is")
@pytest.mark.parametrize("save", ["save", "async_save"])
def test_a_distributed_checkpoint_restores_totals_of_any_length(tmp_path, save):
    checkpoint = pytest.importorskip("torch.distributed.checkpoint")
    models = [torch.nn.ModuleDict({"scores": scores}) for scores in (fed(), fed([]))]
    for model in models:
        model["scores"].persistent(True)
    if saving := getattr(checkpoint, save)({"model": models[0]}, checkpoint_id=tmp_path):
        getattr(saving, "result", lambda: None)()
    checkpoint.load({"model": models[1]}, checkpoint_id=tmp_path)
    assert held(models[1]["scores"]) == evaluator_of(BATCHES)


def test_other_settings_and_damage_are_refused():
    scores = fed()
    for stored, kind, words in [
        (fed(clip=0.1).totals, ValueError, "differ in clip"),
        (scores.totals[:-1], ValueError, "checksum"),
        (b"IMEV", TypeError, "must be the tensor"),
    ]:
        with pytest.raises(kind, match=words):
            scores.load_state_dict({"totals": stored})
    assert held(scores) == evaluator_of(BATCHES)
    with pytest.raises(ValueError, match="logits"):
        Scores(3, logits=True)


@pytest.mark.parametrize("methods", ["uuuuu", "fffff", "ufufu", "fuuff"])
def test_a_collection_shares_only_what_is_the_same(methods):
    # No first batch can tell these apart by its figures.
    options = {"a": {}, "b": {}, "clip": {"clip": 0.2}, "ignore": {"ignore_index": 1}}
    members = {name: Scores(3, from_logits=True, **each) for name, each in options.items()}
    collection = MetricCollection(members | {"micro": MulticlassAccuracy(3, average="micro")})
    batches = [(torch.zeros(1, 3), torch.tensor([0])), *(each for each in BATCHES if len(each[1]))]
    for _ in range(2):
        for count, (method, each) in enumerate(zip(methods, batches, strict=True), 1):
            (collection.update if method == "u" else collection)(*each)
            figures = collection.compute()
            for name in options:
                assert_figures(figures, evaluator_of(batches[:count], **options[name]), f"{name}_")
        assert figures["micro"] == pytest.approx(figures["a_accuracy"].item())
        assert held(collection.clone()["b"]) == evaluator_of(batches)
        collection.reset()
    assert (["a", "b"] in collection.compute_groups.values()) == ("u" in methods)


def test_a_group_forced_on_different_options_is_refused():
    members = {"a": Scores(3, from_logits=True), "b": Scores(3, from_logits=True, clip=0.2)}
    with pytest.raises(ValueError, match="differ in clip"):
        MetricCollection(members, compute_groups=[["a", "b"]])(*BATCHES[0])


@pytest.mark.skipif(not hasattr(Scores, "merge_state"), reason="this torchmetrics has no merge_state")
def test_merge_state_adds_another_s_totals():
    scores, other = fed(BATCHES[:2]), fed(BATCHES[2:])
    scores.merge_state(other)
    assert (held(scores), held(other)) == (evaluator_of(BATCHES), evaluator_of(BATCHES[2:]))


def test_a_running_window_holds_the_last_batches():
    running = Running(Scores(3, from_logits=True), window=2)
    for each in BATCHES:
        running.update(*each)
    assert_figures(running.compute(), evaluator_of(BATCHES[-2:]))


def test_nothing_is_added_while_synced():
    scores = fed(distributed_available_fn=lambda: True)
    with scores.sync_context(dist_sync_fn=lambda totals, group: [totals, totals]):
        for method in (scores, scores.update):
            with pytest.raises(TorchMetricsUserError, match="unsync"):
                method(*BATCHES[0])
        assert held(scores) == evaluator_of(BATCHES * 2)
    assert held(scores) == evaluator_of(BATCHES)


def test_the_state_does_not_grow_with_the_batches():
    scores = fed()
    size = len(pickle.dumps(scores))
    for _ in range(500):
        scores.update(*BATCHES[0])
    assert len(pickle.dumps(scores)) < size + 32
    assert {scores: 1}[scores] == 1


@pytest.mark.parametrize(
    "rows", [(4, 5), (3, 5), (4, 1), (1, 5), (4, 5, 3), (4, 3, 5), (2, 4, 5, 6)], ids=str
)
@pytest.mark.parametrize("axis", [1, -1])
def test_the_class_axis_is_found_from_the_shapes(rows, axis):
    preds, target = batch(*rows)
    scores = fed([(preds.movedim(-1, axis), target)])
    assert held(scores) == evaluator_of([(preds.reshape(-1, 3), target.flatten())])


@pytest.mark.parametrize("rows", [(4, 3), (1, 3), (4, 3, 3), (4, 1, 3)], ids=str)
@pytest.mark.parametrize("axis", [1, -1])
def test_a_class_axis_in_doubt_must_be_named(rows, axis):
    preds, target = batch(*rows)
    scores, moved = Scores(3, from_logits=True), preds.squeeze(1).movedim(-1, axis)
    with pytest.raises(ValueError, match="pass axis=1 or axis=-1"):
        scores.update(moved, target)
    scores(moved, target.squeeze(1), axis=axis)
    assert held(scores) == evaluator_of([(preds.reshape(-1, 3), target.flatten())])


def test_integers_are_decisions_and_may_reject():
    scores = Scores([1, 2], reject=-1)
    figures = scores(torch.tensor([[1, -1], [-1, 2]]), torch.tensor([[1, 1], [2, 2]]))
    assert (figures["ni"], figures["reject_rate"]) == (pytest.approx(0.5), 0.5)
    assert figures["cross_entropy"].isnan()


def test_scores_with_decisions_weights_and_named_classes():
    scores = Scores(["ok", "spam"], reject="?")
    preds, weights = torch.tensor([0.25, 0.5], dtype=torch.bfloat16), torch.tensor([3, 1])
    figures = scores(preds, ["ok", "spam"], y_pred=["ok", "?"], sample_weight=weights)
    assert figures["cross_entropy"] == pytest.approx(-(3 * math.log(0.75) + math.log(0.5)) / 4)
    assert (figures["n"], figures["reject_rate"]) == (2, 0.25)


def test_logits_and_one_hot_targets_are_not_guessed():
    with pytest.raises(ValueError, match="from_logits=True"):
        Scores(3).update(*BATCHES[0])
    preds, target = batch(5, classes=2)
    with pytest.raises(ValueError, match="shape"):
        Scores(2, from_logits=True).update(preds, torch.eye(2, dtype=torch.int64)[target])


def test_intervals_add_their_ends():
    figures, report = fed(intervals=True).compute(), evaluator_of(BATCHES, intervals=True).report()
    assert (figures["cross_entropy_low"], figures["cross_entropy_high"]) == report.cross_entropy_interval()
    assert (figures["ni_low"], figures["ni_high"]) == report.ni_interval()
    assert "ni_low" not in fed().compute()
