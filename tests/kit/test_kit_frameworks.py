"""`framework=`: the frameworks' own losses pass as they are, and faults in their code are still found."""

import sys
from functools import partial

import faulty_metrics as faulty
import infometrics as im
import numpy as np
import pytest
from infometrics import testing
from infometrics._cli.main import main
from kit_messages import advised_options, code_in, law_and_kind, message_of

QUICK = {"seed": 0, "max_examples": 60, "max_classes": 9}
TORCH = partial(testing.check_cross_entropy, framework="torch", from_logits=True, **QUICK)
# Each shape and dtype takes a compilation.
JAX = partial(TORCH, framework="jax", max_classes=2, max_examples=25)
BINARY = partial(testing.check_binary_cross_entropy, **QUICK)
DTYPES = ["float64", "float32", "bfloat16", "float16"]
HINT = 'framework="torch" (--framework torch)'


def peer(name):
    return pytest.importorskip(name, reason=f"{name} is a large download; install the `peers` group")


@pytest.fixture(scope="module")
def torch():
    return peer("torch")


@pytest.fixture(scope="module")
def losses(torch):
    return torch.nn.functional


@pytest.fixture(scope="module")
def jax():
    return peer("jax")


@pytest.fixture(scope="module")
def optax():
    return peer("optax")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("options", [{}, {"soft_targets": True}, {"ignore_index": -100}], ids=str)
def test_torchs_cross_entropy_passes(losses, dtype, options):
    assert TORCH(losses.cross_entropy, dtypes=[dtype], **options) is None


def test_torchs_rounding_of_many_tiny_terms_is_allowed_for(losses):
    assert TORCH(losses.cross_entropy, dtypes=DTYPES[::-1], seed=5, max_examples=300, max_classes=300) is None


@pytest.mark.parametrize("dtype", DTYPES)
def test_torchs_binary_losses_pass(torch, losses, dtype):
    check = partial(BINARY, framework="torch", dtypes=[dtype])
    assert check(losses.binary_cross_entropy) is None
    assert check(torch.nn.BCEWithLogitsLoss(), from_logits=True) is None
    soft = {"from_logits": True, "soft_targets": True, "seed": 2, "max_examples": 300}
    assert check(losses.binary_cross_entropy_with_logits, **soft) is None


def test_the_widest_input_is_tried_even_if_its_count_overflows_the_dtype(no_advice):
    def fn(y_true, y_score):
        return faulty.binary_loss(y_true, y_score) * (2 if len(y_true) == 40_000 else 1)

    options = {"convention": "torch", "dtypes": ["float16"], "max_classes": 40_000, "max_examples": 1}
    assert law_and_kind(message_of(BINARY, fn, **options)) == ("value", "gross")


def test_a_loss_that_casts_to_float32_passes_and_in_float64_only_rounds(losses, no_advice):
    def upcast(logits, labels):
        return losses.cross_entropy(logits.float(), labels)

    assert TORCH(upcast, ignore_index=-100) is None
    assert law_and_kind(message_of(TORCH, upcast, dtypes=["float64"], max_examples=200))[1] == "rounding"


def test_a_loss_that_rounds_as_optaxs_does_is_told_its_convention(torch):
    def by_hand(logits, target):
        return (logits.logsumexp(1) - logits.gather(1, target[:, None])[:, 0]).mean()

    check = partial(TORCH, dtypes=["bfloat16"])
    assert advised_options(message_of(check, by_hand)) == {"convention": "jax"}
    assert check(by_hand, convention="jax") is None


def test_jax_is_given_no_probability_that_it_would_take_for_zero(jax):
    fn = jax.jit(lambda probs, labels: -jax.numpy.log(probs[np.arange(len(labels)), labels]))
    assert JAX(fn, from_logits=False, seed=1, max_examples=100) is None


@pytest.mark.parametrize(
    "reduce",
    [
        lambda rows: rows[: len(rows) // 4 * 4] if len(rows) > 8 else rows,
        lambda rows: np.mean([part.mean() for part in np.array_split(rows, 4)]) if len(rows) > 8 else rows,
        lambda rows: rows + np.zeros((len(rows), 1)),
    ],
    ids=["remainder dropped", "mean of the means of parts", "broadcast to a square"],
)
def test_the_few_shapes_of_jax_still_show_faults_in_the_rows(jax, reduce, no_advice):
    def fn(logits, labels):
        return reduce(faulty.row_losses(np.asarray(labels), np.asarray(logits)))

    assert law_and_kind(message_of(JAX, fn, max_examples=100))[1] == "gross"


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_optaxs_losses_pass(jax, optax, dtype):
    assert JAX(jax.jit(optax.softmax_cross_entropy_with_integer_labels), dtypes=[dtype]) is None
    binary = jax.jit(optax.sigmoid_binary_cross_entropy)
    assert BINARY(binary, **JAX.keywords, dtypes=[dtype]) is None


def test_names_say_which_argument_is_the_truth(torch, losses):
    for fn in [
        lambda y_true, y_score: losses.cross_entropy(y_score, y_true),
        lambda a, b: losses.cross_entropy(b, a),
        lambda labels, logits: losses.cross_entropy(logits, labels),
        lambda logits, y: losses.cross_entropy(logits, y),
        lambda x, target: losses.cross_entropy(x, target),
        lambda y_hat, y: losses.cross_entropy(y_hat, y),
        lambda inputs, logits: losses.cross_entropy(logits, inputs),
        torch.nn.CrossEntropyLoss(),
    ]:
        assert TORCH(fn, max_examples=1) is None
    unnamed = message_of(partial(BINARY, framework="torch"), lambda a, b: losses.binary_cross_entropy(a, b))
    assert "lambda logits, target" in unnamed


def test_numpy_functions_get_the_truth_first_whatever_their_names():
    assert faulty.LOGITS(lambda scores, labels: faulty.logit_loss(scores, labels), **QUICK) is None


@pytest.mark.parametrize("framework", ["torch", "jax"])
@pytest.mark.parametrize(
    ("check", "metric", "options"),
    [
        (testing.check_entropy, im.entropy, {"weighted": True}),
        (testing.check_kl_divergence, partial(im.kl_divergence, from_logits=True), {"from_logits": True}),
        (testing.check_binary_cross_entropy, im.binary_cross_entropy, {"dtypes": ["bfloat16"]}),
        (
            testing.check_normalized_information,
            partial(im.normalized_information, reject=-1),
            {"weighted": True},
        ),
        (
            testing.check_mutual_information,
            lambda counts: im.ConfusionMatrix(counts).mutual_information(),
            {},
        ),
    ],
)
def test_every_check_hands_over_the_frameworks_arrays_with_every_bit(framework, check, metric, options):
    kind = peer("torch").Tensor if framework == "torch" else peer("jax").Array

    def fn(*arrays, **weights):
        assert all(isinstance(array, kind) for array in [*arrays, *weights.values()])
        return metric(*arrays, **weights)

    assert (
        check(fn, framework=framework, convention="exact", **options, **QUICK | {"max_examples": 20}) is None
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_failure_pastes_as_torchs(losses, dtype):
    def padding_in_the_divisor(logits, target):
        return losses.cross_entropy(logits, target, reduction="none").mean()

    message = message_of(TORCH, padding_in_the_divisor, ignore_index=-100, dtypes=[dtype])
    assert law_and_kind(message) == ("value", "gross")
    exec(code_in(message), {"fn": losses.cross_entropy})
    with pytest.raises(AssertionError):
        exec(code_in(message), {"fn": padding_in_the_divisor})


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_failure_pastes_as_jaxs(jax, optax, dtype):
    @jax.jit
    def overflows(logits, labels):
        return jax.numpy.log(jax.numpy.exp(logits).sum(axis=1)) - logits[np.arange(len(labels)), labels]

    message = message_of(JAX, overflows, dtypes=[dtype])
    assert law_and_kind(message)[1] == "gross"
    exec(code_in(message), {"fn": optax.softmax_cross_entropy_with_integer_labels})
    with pytest.raises(AssertionError):
        exec(code_in(message), {"fn": overflows})


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_keep_their_strides_and_show_what_was_written_to_them(losses, dtype):
    def ignores_strides(logits, target):
        return losses.cross_entropy(logits.as_strided(logits.shape, (logits.shape[1], 1)), target)

    def overwrites(logits, target):
        return losses.cross_entropy(logits.sub_(logits.amax(1, keepdim=True)), target)

    assert law_and_kind(message_of(TORCH, ignores_strides, dtypes=[dtype])) == ("layout", "gross")
    assert law_and_kind(message_of(TORCH, overwrites, dtypes=[dtype])) == ("no side effects", "gross")


def test_the_exact_convention_still_sees_what_the_frameworks_own_allows(jax, optax, losses):
    assert law_and_kind(message_of(TORCH, losses.cross_entropy, convention="exact", dtypes=["float32"]))
    loss = jax.jit(optax.softmax_cross_entropy_with_integer_labels)
    assert law_and_kind(message_of(JAX, loss, convention="torch"))[1] == "rounding"


def test_a_function_of_tensors_that_is_handed_numpy_is_told_the_option(torch, losses):
    def wrapper(y_true, logits):
        return losses.cross_entropy(torch.from_numpy(logits), torch.from_numpy(y_true))

    for fn, dtype in [
        (losses.cross_entropy, "float32"),
        (lambda y_true, logits: -logits.log_softmax(1).gather(1, y_true[:, None]).mean(), "float32"),
        (lambda y_true, logits: logits.size(0), "float32"),
        (wrapper, "bfloat16"),
    ]:
        assert HINT in message_of(faulty.LOGITS, fn, dtypes=[dtype], convention="torch")
    assert "convert nothing" in message_of(TORCH, wrapper)


def test_other_failures_say_nothing_of_frameworks(no_advice):
    assert "framework" not in message_of(faulty.LOGITS, lambda y_true, logits: logits[9999, 0])
    assert "framework" not in message_of(faulty.PROBABILITIES, faulty.mean_over_cells)


def test_float64_is_refused_where_jax_would_narrow_it(jax):
    with pytest.raises(ValueError, match="JAX_ENABLE_X64"):
        JAX(min, dtypes=["float64"])


def test_a_reference_may_take_tensors_or_numpys_arrays(losses):
    def in_float64(logits, target):
        return losses.cross_entropy(logits.double(), target)

    check = partial(testing.check_against, inputs="logits", rtol=1e-5, atol=1e-5, framework="torch", **QUICK)
    for reference in (in_float64, faulty.logit_loss):
        assert check(losses.cross_entropy, reference, convention="torch") is None
        summed = partial(losses.cross_entropy, reduction="sum")
        assert law_and_kind(message_of(partial(check, reference=reference), summed)) == ("value", "gross")


def test_a_reference_for_numpy_gets_its_arguments_in_the_order_of_its_names(torch):
    def recall(preds, target):
        return (preds[target.astype(int) == 1] == 1).mean()

    check = partial(testing.check_against, reference=recall, inputs="decisions", rtol=1e-9, framework="torch")
    assert check(lambda preds, target: (preds[target == 1] == 1).double().mean(), **QUICK) is None
    precision = message_of(check, lambda preds, target: (target[preds == 1] == 1).double().mean(), **QUICK)
    assert law_and_kind(precision) == ("value", "gross")


def test_a_reference_for_numpy_keeps_its_float64_beside_jax(jax, optax):
    def naive(y_true, logits, dtype):
        wide = logits.astype(dtype)
        return np.log(np.exp(wide).sum(axis=1)) - wide[np.arange(len(wide)), y_true]

    check = partial(
        testing.check_against,
        reference=partial(naive, dtype=np.float64),
        inputs="logits",
        rtol=1e-4,
        atol=1e-3,
        framework="jax",
        convention=testing.Convention(dtypes=("float32",), infinite_logits=False, max_logit=500),
        **QUICK | {"max_classes": 2},
    )
    assert check(jax.jit(optax.softmax_cross_entropy_with_integer_labels)) is None
    assert law_and_kind(message_of(check, partial(naive, dtype=np.float32))) == ("value", "gross")


def test_a_torchmetrics_metric_is_checked_as_it_is():
    class Accuracy(peer("torchmetrics").MeanMetric):
        def update(self, preds, target):
            assert (target >= 0).all()
            super().update(preds == target)

    class FirstRowOnly(Accuracy):
        def update(self, preds, target):
            super().update(preds[:1], target[:1])

    check = partial(
        testing.check_accumulator,
        reference=lambda y_true, y_pred: (y_true == y_pred).double().mean(),
        inputs="decisions",
        rtol=1e-6,
        framework="torch",
        max_rows=100,
        **QUICK | {"max_examples": 5},
    )
    assert check(lambda classes: Accuracy()) is None
    assert "torch.as_tensor(y_pred" in code_in(message_of(check, lambda classes: FirstRowOnly()))


@pytest.mark.usefixtures("torch")
def test_the_command_takes_the_framework(capsys):
    command = (
        "fuzz torch.nn.functional:cross_entropy --metric cross-entropy --logits --framework torch "
        "--ignore-index -100 --dtypes bfloat16 --max-examples 20 --max-classes 9 --seed 0"
    )
    assert main(command.split()) == 0
    assert "convention torch" in capsys.readouterr().out


def test_a_framework_that_is_not_installed_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match="needs torch, which is not installed"):
        TORCH(min)
