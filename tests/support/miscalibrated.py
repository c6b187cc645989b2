"""Made-up models whose right calibrator is known."""

import numpy as np


def softmax(logits):
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def miscalibrated(rows, classes, temperature=2.0, bias=0.0, spread=2.0, seed=0):
    """True classes drawn from softmax(logits / temperature + bias), and those logits."""
    rng = np.random.default_rng(seed)
    right = spread * rng.standard_normal((rows, classes))
    return (right + rng.gumbel(size=right.shape)).argmax(axis=1), (right - bias) * temperature


def rare_class(rows, prevalence, separation, seed=0):
    """Two classes, and their exact log-odds."""
    rng = np.random.default_rng(seed)
    y_true = (rng.random(rows) < prevalence).astype(int)
    evidence = rng.normal(separation * y_true)
    return y_true, separation * evidence - separation**2 / 2 + np.log(prevalence / (1 - prevalence))


def sigmoid(log_odds):
    return 1 / (1 + np.exp(-log_odds))
