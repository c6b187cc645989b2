"""Right NumPy implementations of the metrics, and others that each differ from them by one common mistake."""

import math
from functools import partial

import numpy as np
from infometrics import testing

LOGITS = partial(testing.check_cross_entropy, from_logits=True)
PROBABILITIES = testing.check_cross_entropy
BINARY_LOGITS = partial(testing.check_binary_cross_entropy, from_logits=True)
BINARY = testing.check_binary_cross_entropy
NI = testing.check_normalized_information
TABLE = testing.check_mutual_information

RIGHT, FAULTY, WIDE = {}, {}, {}


def checked_with(check, registry=FAULTY):
    def register(fn):
        registry[fn.__name__] = check, fn
        return fn

    return register


def picked(y_true, y_score):
    return y_score[np.arange(len(y_true)), y_true].astype(np.float64)


def row_losses(y_true, logits):
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True).astype(np.float64)
    others = np.exp(shifted)
    others[np.arange(len(others)), shifted.argmax(axis=1)] = 0
    return np.log1p(others.sum(axis=1)) - picked(y_true, shifted)


def table_of(y_true, y_pred):
    m = max(y_true.max(), y_pred.max()) + 1
    table = np.zeros((m, m + 1), np.int64)
    np.add.at(table, (y_true, y_pred), 1)
    return table


def entropy_of(counts):
    p = counts[counts > 0] / counts.sum()
    return -np.sum(p * np.log(p))


def information_of(table):
    return entropy_of(table.sum(axis=1)) + entropy_of(table.sum(axis=0)) - entropy_of(table)


@checked_with(LOGITS, RIGHT)
def logit_loss(y_true, logits):
    return row_losses(y_true, logits).mean()


@checked_with(PROBABILITIES, RIGHT)
def probability_loss(y_true, y_score):
    return -np.log(picked(y_true, y_score)).mean()


@checked_with(BINARY_LOGITS, RIGHT)
def binary_logit_loss(y_true, logits):
    return np.logaddexp(0, np.where(y_true, -logits, logits).astype(np.float64)).mean()


@checked_with(BINARY, RIGHT)
def binary_loss(y_true, y_score):
    p = y_score.astype(np.float64)
    return -np.where(y_true, np.log(p), np.log1p(-p)).mean()


@checked_with(NI, RIGHT)
def ni(y_true, y_pred):
    table = table_of(y_true, y_pred)
    return information_of(table) / entropy_of(table.sum(axis=1))


@checked_with(TABLE, RIGHT)
def mutual_information(counts):
    """Σ e φ(c/e - 1) / n over the expected counts e, where φ(d) = (1 + d) log(1 + d) - d ≥ 0."""
    rows = counts.tolist()
    columns, n = [sum(column) for column in zip(*rows, strict=True)], sum(map(sum, rows))
    terms = []
    for row in filter(any, rows):
        for count, column in zip(row, columns, strict=True):
            if product := sum(row) * column:
                d, ratio = (n * count - product) / product, n * count / product
                if abs(d) < 0.1:
                    phi = sum((-d) ** k / (k * (k - 1)) for k in range(2, 18))
                else:
                    phi = (ratio * math.log(ratio) if count else 0) - d
                terms.append(product / n**2 * phi)
    return math.fsum(terms)


# Numerics


@checked_with(LOGITS)
def exp_without_a_shift(y_true, logits):
    others = np.exp(logits.astype(np.float64))
    own = picked(y_true, others)
    others[np.arange(len(y_true)), y_true] = 0
    return np.log1p(others.sum(axis=1) / own).mean()


@checked_with(LOGITS)
def log_in_place_of_log1p(y_true, logits):
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True).astype(np.float64)
    return (np.log(np.exp(shifted).sum(axis=1)) - picked(y_true, shifted)).mean()


@checked_with(LOGITS)
def softmax_underflows_before_the_log(y_true, logits):
    losses = row_losses(y_true, logits)
    return np.where(np.exp(-losses) == 0, np.inf, losses).mean()


@checked_with(LOGITS)
def mask_times_zero(y_true, logits):
    one_hot = np.eye(logits.shape[1])[y_true]
    own = (one_hot * logits).sum(axis=1)
    return (row_losses(y_true, logits) + (picked(y_true, logits) != own) * own).mean()


@checked_with(LOGITS)
def float64_narrowed_to_float32(y_true, logits):
    return logit_loss(y_true, np.clip(logits, -3e38, 3e38).astype(np.float32))


@checked_with(PROBABILITIES)
def running_sum_in_float32(y_true, y_score):
    losses = -np.log(picked(y_true, y_score))
    return np.cumsum(losses, dtype=np.promote_types(y_score.dtype, np.float32))[-1] / len(losses)


@checked_with(PROBABILITIES)
def log_taken_in_float16(y_true, y_score):
    return -np.log(y_score[np.arange(len(y_true)), y_true]).mean(dtype=np.float64)


@checked_with(PROBABILITIES)
def epsilon_inside_the_log(y_true, y_score):
    return -np.log(picked(y_true, y_score) + 1e-15).mean()


@checked_with(PROBABILITIES)
def infinite_rows_dropped(y_true, y_score):
    return np.nan_to_num(-np.log(picked(y_true, y_score)), posinf=0).mean()


@checked_with(BINARY)
def subnormals_flushed_to_zero(y_true, y_score):
    return binary_loss(y_true, np.where(y_score < np.finfo(y_score.dtype).smallest_normal, 0, y_score))


@checked_with(BINARY)
def one_minus_p_rounds(y_true, y_score):
    p = y_score.astype(np.float64)
    return -np.log(np.where(y_true, p, 1 - p)).mean()


@checked_with(BINARY)
def zero_times_log_zero(y_true, y_score):
    p = y_score.astype(np.float64)
    return -(y_true * np.log(p) + (1 - y_true) * np.log1p(-p)).mean()


@checked_with(BINARY_LOGITS)
def softplus_overflows(y_true, logits):
    return np.log1p(np.exp(np.where(y_true, -logits, logits).astype(np.float64))).mean()


@checked_with(TABLE)
def entropies_cancel(counts):
    return max(information_of(counts), 0)


@checked_with(TABLE)
def margins_multiplied_in_int64(counts):
    rows, columns = counts.sum(axis=1), counts.sum(axis=0)
    wrapped = np.outer(rows, columns) / np.outer(rows.astype(object), columns.astype(object)).astype(float)
    used = (counts > 0) & ~np.isclose(wrapped, 1)
    return mutual_information(counts) - np.sum(counts[used] / counts.sum() * np.log(wrapped[used]))


@checked_with(TABLE)
def counts_held_in_float32(counts):
    return mutual_information(counts.astype(np.float32).astype(np.int64))


# Indexing


@checked_with(LOGITS)
def columns_past_the_last_full_vector_skipped(y_true, logits):
    keep = np.arange(logits.shape[1]) < (logits.shape[1] // 8 * 8 or 8)
    return logit_loss(y_true, np.where(keep | (np.arange(len(keep)) == y_true[:, None]), logits, -np.inf))


@checked_with(LOGITS)
def rows_padded_with_zero_logits(y_true, logits):
    return logit_loss(y_true, np.pad(logits, [(0, 0), (0, -logits.shape[1] % 4)]))


@checked_with(PROBABILITIES)
def labels_held_in_int8(y_true, y_score):
    return probability_loss(y_true.astype(np.int8), y_score)


@checked_with(PROBABILITIES)
def labels_renumbered_by_those_present(y_true, y_score):
    return probability_loss(np.unique(y_true, return_inverse=True)[1], y_score)


@checked_with(PROBABILITIES)
def every_row_paired_with_every_label(y_true, y_score):
    return -np.log(y_score[:, y_true[:300]].astype(np.float64)).mean()


@checked_with(NI)
def reject_wraps_to_the_last_class(y_true, y_pred):
    return ni(y_true, y_pred % (max(y_true.max(), y_pred.max()) + 1))


@checked_with(TABLE)
def reject_column_left_out(counts):
    return mutual_information(counts[:, : len(counts)])


# Layout


@checked_with(PROBABILITIES)
def memory_order_taken_for_row_order(y_true, y_score):
    return probability_loss(y_true, y_score.ravel(order="A").reshape(y_score.shape))


@checked_with(BINARY)
def byte_order_ignored(y_true, y_score):
    return binary_loss(y_true, y_score.view(y_score.dtype.newbyteorder("=")))


@checked_with(LOGITS)
def maximum_subtracted_in_place(y_true, logits):
    loss = logit_loss(y_true, logits)
    logits -= logits.max(axis=1, keepdims=True)
    return loss


# Weighting


@checked_with(PROBABILITIES)
def mean_of_batch_means(y_true, y_score):
    starts = range(0, len(y_true), 256)
    return np.mean([probability_loss(y_true[i : i + 256], y_score[i : i + 256]) for i in starts])


@checked_with(BINARY)
def last_partial_batch_dropped(y_true, y_score):
    rows = len(y_true) // 32 * 32 or len(y_true)
    return binary_loss(y_true[:rows], y_score[:rows])


@checked_with(BINARY_LOGITS)
def classes_weighted_equally(y_true, logits):
    return np.mean([binary_logit_loss(y_true[y_true == k], logits[y_true == k]) for k in np.unique(y_true)])


@checked_with(NI)
def rejected_rows_dropped(y_true, y_pred):
    accepted = y_pred >= 0
    return ni(y_true[accepted], y_pred[accepted]) if len(set(y_true[accepted])) > 1 else ni(y_true, y_pred)


# Normalising


@checked_with(PROBABILITIES)
def mean_over_cells(y_true, y_score):
    return probability_loss(y_true, y_score) / y_score.shape[1]


@checked_with(LOGITS)
def logits_guessed_from_their_range(y_true, logits):
    look_like_probabilities = logits.min() >= 0 and logits.max() <= 1
    return (probability_loss if look_like_probabilities else logit_loss)(y_true, logits)


@checked_with(NI)
def divided_by_the_mean_entropy(y_true, y_pred):
    table = table_of(y_true, y_pred)
    return 2 * information_of(table) / (entropy_of(table.sum(axis=1)) + entropy_of(table.sum(axis=0)))


@checked_with(NI)
def bits_over_nats(y_true, y_pred):
    return ni(y_true, y_pred) / math.log(2)


# Wide rows


def wide(check, max_classes):
    return checked_with(partial(check, max_classes=max_classes), WIDE)


@wide(LOGITS, 1100)
def only_the_first_1024_columns_summed(y_true, logits):
    kept = (np.arange(logits.shape[1]) < 1024) | (np.arange(logits.shape[1]) == y_true[:, None])
    return logit_loss(y_true, np.where(kept, logits, -np.inf))


@wide(LOGITS, 1100)
def maximum_taken_over_the_first_block(y_true, logits):
    gaps = logits.max(axis=1).astype(np.float64) - logits[:, :512].max(axis=1)
    overflows = np.isinf(np.exp(gaps))
    return np.where(overflows, np.nan, row_losses(y_true, logits)).mean()


@wide(LOGITS, 1100)
def wide_softmax_underflows_before_the_log(y_true, logits):
    losses = row_losses(y_true, logits)
    return (-np.log(np.exp(-losses)) if logits.shape[1] > 1024 else losses).mean()


@wide(PROBABILITIES, 1100)
def wide_rows_clipped(y_true, y_score):
    return probability_loss(y_true, np.maximum(y_score, 1e-7) if y_score.shape[1] > 1024 else y_score)


@wide(PROBABILITIES, 33_000)
def labels_held_in_int16(y_true, y_score):
    return probability_loss(y_true.astype(np.int16), y_score)


@wide(BINARY, 1100)
def only_the_first_1024_scores_read(y_true, y_score):
    return binary_loss(y_true[:1024], y_score[:1024])


@wide(NI, 600)
def decisions_held_in_nine_bits(y_true, y_pred):
    return ni(y_true, np.where(y_pred < 0, y_pred, y_pred % 512))


@wide(TABLE, 40)
def only_the_first_32_rows_read(counts):
    return mutual_information(counts[:32])


# Entropy and KL divergence

ENTROPY, KL = testing.check_entropy, testing.check_kl_divergence
ENTROPY_LOGITS, KL_LOGITS = partial(ENTROPY, from_logits=True), partial(KL, from_logits=True)


def log_softmax(logits):
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True).astype(np.float64)
    return shifted - row_losses(shifted.argmax(axis=1), shifted)[:, None]


def expectation(p, values):
    return np.where(p > 0, p * values, 0).sum(axis=1)


@checked_with(ENTROPY, RIGHT)
def entropy(p):
    return -expectation(p, np.log(p.astype(np.float64))).mean()


@checked_with(ENTROPY_LOGITS, RIGHT)
def logit_entropy(p):
    return -expectation(np.exp(log_softmax(p)), log_softmax(p)).mean()


@checked_with(KL, RIGHT)
def kl_divergence(p, q):
    return np.maximum(expectation(p, np.log(p.astype(np.float64) / q)), 0).mean()


@checked_with(KL_LOGITS, RIGHT)
def logit_kl_divergence(p, q):
    return expectation(np.exp(log_softmax(p)), log_softmax(p) - log_softmax(q)).mean()


@checked_with(ENTROPY)
def entropy_in_bits(p):
    return entropy(p) / math.log(2)


@checked_with(ENTROPY)
def entropy_of_a_zero_is_nan(p):
    return -(p * np.log(p.astype(np.float64))).sum(axis=1).mean()


@checked_with(ENTROPY)
def entropy_of_the_mean_row(p):
    return entropy(p.astype(np.float64).mean(axis=0, keepdims=True))


@checked_with(ENTROPY_LOGITS)
def masked_logit_times_zero(p):
    return -(np.exp(log_softmax(p)) * log_softmax(p)).sum(axis=1).mean()


@wide(ENTROPY_LOGITS, 1100)
def entropy_of_the_first_1024_logits(p):
    return logit_entropy(p[:, :1024])


@checked_with(KL)
def p_and_q_change_places(p, q):
    return kl_divergence(q, p)


@checked_with(KL)
def divergence_averaged_over_cells(p, q):
    return kl_divergence(p, q) / p.shape[1]


@checked_with(KL)
def classes_that_q_rules_out_skipped(p, q):
    return kl_divergence(np.where(q > 0, p, 0), q)


@checked_with(KL_LOGITS)
def class_masked_in_both_is_nan(p, q):
    return np.nan if (np.isinf(p) & np.isinf(q)).any() else logit_kl_divergence(p, q)


@checked_with(KL_LOGITS)
def softmax_of_q_underflows(p, q):
    return expectation(np.exp(log_softmax(p)), log_softmax(p) - np.log(np.exp(log_softmax(q)))).mean()


@wide(partial(KL, dtypes=["float32"]), 20_000)
def divergence_of_a_wide_row_lacks_its_last_column(p, q):
    kept = -1 if p.shape[1] == 20_000 else None
    return kl_divergence(p[:, :kept], q[:, :kept])


# Padding

PADDED = partial(LOGITS, ignore_index=-100)


def counted(y_true, logits, padding=-100):
    return y_true[y_true != padding], logits[y_true != padding]


@checked_with(PADDED, RIGHT)
def padded_loss(y_true, logits):
    return logit_loss(*counted(y_true, logits))


@checked_with(partial(LOGITS, ignore_index=0), RIGHT)
def loss_padded_with_a_class(y_true, logits):
    return logit_loss(*counted(y_true, logits, 0))


@checked_with(partial(PADDED, weighted=True), RIGHT)
def weighted_padded_loss(y_true, logits, sample_weight):
    weights = np.where(y_true == -100, 0, sample_weight.astype(np.float64))
    return np.average(row_losses(y_true[weights > 0], logits[weights > 0]), weights=weights[weights > 0])


@checked_with(PADDED)
def padding_counted_in_the_divisor(y_true, logits):
    return row_losses(*counted(y_true, logits)).sum() / len(y_true)


@checked_with(partial(PADDED, weighted=True))
def weight_of_padding_counted_in_the_divisor(y_true, logits, sample_weight):
    weights = sample_weight.astype(np.float64)
    return weighted_padded_loss(y_true, logits, weights) * weights[y_true != -100].sum() / weights.sum()


@checked_with(PADDED)
def padding_scored_as_the_first_class(y_true, logits):
    return row_losses(np.maximum(y_true, 0), logits).sum() / (y_true >= 0).sum()


@checked_with(PADDED)
def infinite_loss_of_padding_multiplied_by_zero(y_true, logits):
    return (row_losses(np.maximum(y_true, 0), logits) * (y_true >= 0)).sum() / (y_true >= 0).sum()


@checked_with(PADDED)
def padding_only_looked_for_at_the_end(y_true, logits):
    rows = (y_true >= 0).sum()
    return logit_loss(np.maximum(y_true[:rows], 0), logits[:rows])


@checked_with(PADDED)
def rows_of_no_loss_taken_for_padding(y_true, logits):
    losses = row_losses(*counted(y_true, logits))
    return losses.sum() / max(np.count_nonzero(losses), 1)


@checked_with(PADDED)
def chunks_weighted_by_their_rows_with_padding(y_true, logits):
    chunks = [(y_true[i : i + 128], logits[i : i + 128]) for i in range(0, len(y_true), 128)]
    chunks = [chunk for chunk in chunks if (chunk[0] >= 0).any()]
    return np.average([padded_loss(*chunk) for chunk in chunks], weights=[len(y) for y, _ in chunks])


@checked_with(PADDED)
def chunk_of_padding_alone_is_nan(y_true, logits):
    chunks = [(y_true[i : i + 1024], logits[i : i + 1024]) for i in range(0, len(y_true), 1024)]
    return sum(padded_loss(*chunk) * (chunk[0] >= 0).sum() for chunk in chunks) / (y_true >= 0).sum()


@checked_with(partial(LOGITS, ignore_index=0))
def only_negative_labels_left_out_of_the_divisor(y_true, logits):
    return row_losses(*counted(y_true, logits, 0)).sum() / (y_true >= 0).sum()


@checked_with(partial(LOGITS, ignore_index=0))
def column_of_the_padding_dropped(y_true, logits):
    y_true, logits = counted(y_true, logits, 0)
    return logit_loss(y_true - 1, logits[:, 1:])


# Against a reference


def brier(y_true, y_score):
    errors = y_score.astype(np.float64)
    errors[np.arange(len(y_true)), y_true] -= 1
    return np.square(errors).sum(axis=1).mean()


def error_rate(y_true, y_pred):
    return ((y_pred != y_true) & (y_pred >= 0)).mean()


def against(reference, inputs, **options):
    return partial(
        testing.check_against, reference=reference, inputs=inputs, rtol=1e-9, atol=1e-12, **options
    )


@checked_with(against(brier, "probabilities"), RIGHT)
def expanded_brier(y_true, y_score):
    return (np.square(y_score.astype(np.float64)).sum(axis=1) - 2 * picked(y_true, y_score) + 1).mean()


@checked_with(against(brier, "probabilities"))
def brier_of_the_true_class_alone(y_true, y_score):
    return np.square(1 - picked(y_true, y_score)).mean()


@checked_with(against(error_rate, "decisions"))
def reject_counted_as_an_error(y_true, y_pred):
    return (y_pred != y_true).mean()


@checked_with(against(lambda y_true, logits: (logits.argmax(axis=1) == y_true).mean(), "logits"))
def last_of_tied_logits_wins(y_true, logits):
    return (logits.shape[1] - 1 - logits[:, ::-1].argmax(axis=1) == y_true).mean()


@checked_with(against(lambda y_true, y_score: ((y_score > 0.5) == y_true).mean(), "binary"))
def one_half_counted_as_positive(y_true, y_score):
    return ((y_score >= 0.5) == y_true).mean()


@wide(against(logit_loss, "logits"), 1100)
def maximum_of_a_wide_row_not_subtracted(y_true, logits):
    if logits.shape[1] <= 1024:
        return logit_loss(y_true, logits)
    return (np.log(np.exp(logits.astype(np.float64)).sum(axis=1)) - picked(y_true, logits)).mean()


@wide(against(error_rate, "decisions"), 5000)
def classes_compared_as_float16(y_true, y_pred):
    return error_rate(y_true.astype(np.float16), y_pred.astype(np.float16))


@wide(against(error_rate, "decisions"), 70_000)
def classes_compared_in_sixteen_bits(y_true, y_pred):
    return error_rate(y_true % 65_536, np.where(y_pred < 0, y_pred, y_pred % 65_536))
