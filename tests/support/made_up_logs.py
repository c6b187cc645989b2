"""Two models' seeded outputs, from which the tests of the command line build logs of many shapes."""

import numpy as np

ROWS = 240
_random = np.random.default_rng(0)

# Two classes. The model decides at 0.35, so its decisions differ from the highest score.
Y = _random.integers(2, size=ROWS)
P = (1 / (1 + np.exp(2.2 * (0.5 - Y) - _random.normal(size=ROWS)))).round(4)
Q = (1 - P).round(4)
DECIDED, LIKELIER, CONFIDENCE = (P > 0.35).astype(int), (P > 0.5).astype(int), np.maximum(P, Q)
NO_YES = np.array(["No", "Yes"])
LOSS = -np.log(np.where(Y, P, Q)).mean()

# Three classes.
PETS = np.array(["cat", "dog", "eel"])
T = _random.integers(3, size=ROWS)
_odds = np.exp(_random.normal(size=(ROWS, 3)) + 2 * np.eye(3)[T])
SCORES = (_odds / _odds.sum(axis=1, keepdims=True)).round(5)
BEST = SCORES.argmax(axis=1)
PETS_LOSS = -np.log(SCORES[np.arange(ROWS), T]).mean()

# The cross-entropy and the accuracy of each way to read a log.
AS_DECIDED, AS_LIKELIER = (LOSS, np.mean(Y == DECIDED)), (LOSS, np.mean(Y == LIKELIER))
AS_PETS, PETS_ALONE = (PETS_LOSS, np.mean(T == BEST)), (None, np.mean(T == BEST))

FEATURES = {
    "age": _random.integers(18, 80, ROWS),
    "is_mobile": _random.integers(2, size=ROWS),
    "ratio": _random.random(ROWS).round(3),
}
# Right four times in five, whatever the first model does.
OTHER_MODEL = np.where(_random.random(ROWS) < 0.2, 1 - Y, Y)


def by_class(pattern, classes=PETS, scores=SCORES):
    return {pattern.replace("*", str(name)): scores[:, at] for at, name in enumerate(classes)}


def both(pattern, classes=NO_YES):
    return by_class(pattern, classes, np.stack([Q, P], axis=1))


def save(columns, name="log.csv"):
    """In the format that the name tells. CSV holds a list as JSON."""
    import json

    import polars as pl

    kind = name.rpartition(".")[2]
    plain = {
        key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in columns.items()
    }
    if kind == "csv":
        plain = {
            key: [json.dumps(x) if isinstance(x, list) else x for x in value] for key, value in plain.items()
        }
    getattr(pl.DataFrame(plain), {"jsonl": "write_ndjson"}.get(kind, f"write_{kind}"))(name)
    return name
