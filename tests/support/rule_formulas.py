"""What a stored rule has always decided, in NumPy's float64, from nothing but its JSON."""

import json

import numpy as np


def softmax(logits):
    with np.errstate(over="ignore", under="ignore"):
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def probabilities(scores, from_logits):
    """Of float64 rows. With two classes the second one's score gives both."""
    if scores.ndim == 1 or scores.shape[1] == 2:
        second = second_class(scores, from_logits, any_scale=False)
        if not from_logits:
            return np.stack([1 - second, second], axis=1)
        scores = np.stack([-second, second], axis=1).clip(None, 0)
    return softmax(scores) if from_logits else scores.clip(0, 1)


def second_class(scores, from_logits, any_scale):
    if scores.ndim == 1:
        return scores if from_logits or any_scale else scores.clip(0, 1)
    with np.errstate(over="ignore"):
        return scores[:, 1] - scores[:, 0] if from_logits else scores[:, 1].clip(0, 1)


def cheapest(shares, costs):
    ruled_out = np.isinf(costs)
    finite = np.where(ruled_out, 0, costs)
    risks, rounding = shares @ finite, 1e-12 * (shares @ abs(finite))
    risks[shares @ ruled_out > 0] = np.inf
    return (risks - rounding <= (risks + rounding).min(axis=1, keepdims=True)).argmax(axis=1)


def columns_by_formula(rule, scores, decisions=None):
    """Each good row's column of the matrix. `decisions` are columns too."""
    policy, reject = json.loads(rule.to_json())["rule"], len(rule.labels)
    scores, thresholds = np.ascontiguousarray(np.asarray(scores).astype(np.float64)), rule.thresholds
    if decisions is not None:
        return np.where(scores < thresholds[0], reject, decisions)
    if policy["kind"] == "bands":
        score = second_class(scores, rule.from_logits, rule.scores == "score")
        return np.where(score < thresholds[0], 0, np.where(score < thresholds[1], reject, 1))
    shares = probabilities(scores, rule.from_logits)
    if policy["kind"] == "least_cost":
        return cheapest(shares, np.array([[float(cost) for cost in row] for row in policy["costs"]]))
    chosen = (shares * policy.get("weights", 1)).argmax(axis=1)
    least = np.broadcast_to(thresholds, reject)[chosen]
    return np.where(shares[np.arange(len(shares)), chosen] < least, reject, chosen)
