"""Calibration in plain Python, on lists, from its definitions. It shares no code with the product.

Classes are column numbers. Where the product searches with a diagonal, this uses the whole Hessian.
"""

import math
from fractions import Fraction

from infometrics.testing import oracle


def softmax(logits):
    top = max(logits)
    powers = [math.exp(logit - top) for logit in logits]
    total = math.fsum(powers)
    return [power / total for power in powers]


def columns(row, from_logits):
    """A single score is the second class's."""
    if isinstance(row, list):
        return row
    return [min(0.0, -row), min(0.0, row)] if from_logits else [1 - row, row]


def probabilities(row, from_logits):
    row = columns(row, from_logits)
    return softmax(row) if from_logits else [min(max(value, 0.0), 1.0) for value in row]


def log_probabilities(row, from_logits, clip):
    if from_logits:
        row = columns(row, from_logits)
        row = [logit - max(row) for logit in row]
        total = math.log(math.fsum(map(math.exp, row)))
        logs = [logit - total for logit in row]
    else:
        logs = [math.log(p) if p else -math.inf for p in probabilities(row, from_logits)]
    return [max(log, math.log(clip)) for log in logs] if clip else logs


def predict_proba(y_score, temperature, bias, from_logits=False, clip=None):
    def calibrated(row):
        logs = log_probabilities(row, from_logits, clip)
        found = softmax([log / temperature + own for log, own in zip(logs, bias, strict=True)])
        return found if isinstance(row, list) else found[1]

    return [calibrated(row) for row in y_score]


def _loss(rows, place):
    terms = []
    for truth, logs, weight in rows:
        logits = [place[0] * log + own for log, own in zip(logs, place[1:], strict=True)]
        top = max(logits)
        terms.append(weight * (top - logits[truth] + math.log(math.fsum(math.exp(x - top) for x in logits))))
    return math.fsum(terms) / math.fsum(weight for *_, weight in rows)


def _derivatives(rows, place, free):
    """In the first `free` entries of a place, which is 1 / temperature and then the biases."""
    slopes, hessian = [0.0] * free, [[0.0] * free for _ in range(free)]
    for truth, logs, weight in rows:
        shares = softmax([place[0] * log + own for log, own in zip(logs, place[1:], strict=True)])
        features = [[log, *(float(k == j) for j in range(free - 1))] for k, log in enumerate(logs)]
        possible = [(share, feature) for share, feature in zip(shares, features, strict=True) if share]
        means = [math.fsum(share * feature[i] for share, feature in possible) for i in range(free)]
        for i in range(free):
            slopes[i] += weight * (means[i] - features[truth][i])
            for j in range(free):
                hessian[i][j] += weight * sum(p * (f[i] - means[i]) * (f[j] - means[j]) for p, f in possible)
    return slopes, hessian


def _solve(matrix, values):
    rows = [[*row, value] for row, value in zip(matrix, values, strict=True)]
    for i in range(len(rows)):
        pivot = rows[i] = [entry / rows[i][i] for entry in rows[i]]
        rows = [
            row if row is pivot else [a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows
        ]
    return [row[-1] for row in rows]


def _rows(y_true, y_score, from_logits, sample_weight, clip):
    rows = zip(y_true, y_score, sample_weight or [1] * len(y_true), strict=True)
    return [
        (truth, log_probabilities(row, from_logits, clip), weight) for truth, row, weight in rows if weight
    ]


def calibrated_loss(y_true, y_score, temperature, bias, from_logits=False, sample_weight=None, clip=None):
    return _loss(_rows(y_true, y_score, from_logits, sample_weight, clip), [1 / temperature, *bias])


def fit_calibrator(y_true, y_score, method="temperature", from_logits=False, sample_weight=None, clip=None):
    """The temperature and the bias, by Newton's method, for rows whose loss has one minimum."""
    rows = _rows(y_true, y_score, from_logits, sample_weight, clip)
    classes = len(rows[0][1])
    # The last bias stays 0 until the end, since adding one number to all of them changes nothing.
    place, free = [1e-3, *[0.0] * classes], classes if method == "affine" else 1
    for _ in range(100):
        slopes, hessian = _derivatives(rows, place, free)
        step, loss = _solve(hessian, slopes) + [0.0] * (classes + 1 - free), _loss(rows, place)
        if max(map(abs, step)) < 1e-10:
            mean = math.fsum(place[1:]) / classes
            return 1 / place[0], [own - mean for own in place[1:]]
        while (moved := [a - b for a, b in zip(place, step, strict=True)])[0] <= 0 or _loss(
            rows, moved
        ) > loss + 1e-13:
            step = [entry / 2 for entry in step]
        place = moved
    raise ValueError("these rows have no best calibrator")


def _highest(row, from_logits):
    row = columns(row, from_logits)
    return row.index(max(row))


def decompose(y_true, y_score, folds=None, method="affine", from_logits=False, sample_weight=None, clip=None):
    """The figures by name. `folds` has each row's fold; without it, all rows are fitted and scored."""
    weights = sample_weight or [1] * len(y_true)
    options, terms = {"from_logits": from_logits, "clip": clip}, []
    for fold in set(folds or [None]):
        inside = [w * (own == fold) for w, own in zip(weights, folds, strict=True)] if folds else weights
        outside = [w - part for w, part in zip(weights, inside, strict=True)] if folds else weights
        fit = fit_calibrator(y_true, y_score, method, sample_weight=outside, **options)
        terms.append(sum(inside) * calibrated_loss(y_true, y_score, *fit, sample_weight=inside, **options))
    calibrated = math.fsum(terms) / math.fsum(weights)
    score = oracle.cross_entropy if isinstance(y_score[0], list) else oracle.binary_cross_entropy
    loss = score(y_true, y_score, sample_weight=sample_weight, **options)
    matrix = oracle.confusion_matrix(
        y_true, [_highest(row, from_logits) for row in y_score], sample_weight=weights
    )
    return {
        "target_entropy": matrix.target_entropy(),
        "cross_entropy": loss,
        "calibrated_cross_entropy": calibrated,
        "calibration_loss": loss - calibrated,
        "score_information": matrix.target_entropy() - calibrated,
        "decision_information": matrix.mutual_information(),
    }


def reliability(y_true, y_score, bins, from_logits=False, sample_weight=None):
    """Each bin's mean confidence, accuracy and weight; and the expected calibration error."""
    sums = [[Fraction(0)] * 3 for _ in range(bins)]
    for truth, row, weight in zip(y_true, y_score, sample_weight or [1] * len(y_true), strict=True):
        confidence = max(probabilities(row, from_logits))
        own = sums[next(index for index in range(bins) if confidence <= (index + 1) / bins)]
        for index, term in enumerate([confidence, _highest(row, from_logits) == truth, 1]):
            own[index] += Fraction(weight) * Fraction(term)
    table = [[float(c / w), float(a / w), float(w)] if w else [math.nan, math.nan, 0] for c, a, w in sums]
    return table, float(sum(abs(c - a) for c, a, _ in sums) / sum(w for *_, w in sums))


def expected_confusion(y_score, y_pred=None, from_logits=False, sample_weight=None):
    """The m × (m+1) cells. The decision -1 rejects."""
    classes = len(columns(y_score[0], from_logits))
    terms = [[[] for _ in range(classes + 1)] for _ in range(classes)]
    decisions = y_pred or [_highest(row, from_logits) for row in y_score]
    for row, decision, weight in zip(y_score, decisions, sample_weight or [1] * len(y_score), strict=True):
        for truth, probability in enumerate(probabilities(row, from_logits)):
            terms[truth][decision].append(weight * probability)
    return [[math.fsum(cell) for cell in row] for row in terms]
