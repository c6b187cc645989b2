"""Deals payments to two models, and judges the canary on totals that all workers share.

The verdict is "worse" if the interval of some change lies wholly above `MARGIN`, "no worse" if all lie below
it, and otherwise "undecided". For a new canary, change `TRIAL`.
"""

import math
import random
from sqlite3 import Connection

import infometrics as im

SHARE = 0.2
# Both models must cover the same time, so a new canary or share needs a new name, and so new totals.
TRIAL = f"v2 on {SHARE}"
# How much higher a rate may be and still count as no worse.
MARGIN = 0.02
TABLE = "CREATE TABLE IF NOT EXISTS totals (trial, model, truth, bytes, PRIMARY KEY (trial, model, truth))"


def deal(payment_id: str) -> str:
    """At random, but the same on every worker and for every retry."""
    return "canary" if random.Random(f"{TRIAL} {payment_id}").random() < SHARE else "current"


def load(database: Connection, trial: str, model: str, truth: str) -> im.Evaluator:
    found = database.execute(
        "SELECT bytes FROM totals WHERE (trial, model, truth) = (?, ?, ?)", (trial, model, truth)
    ).fetchone()
    if found:
        return im.Evaluator.from_bytes(found[0])
    return im.Evaluator(["ok", "fraud"], reject="review", intervals=True)


def count(database: Connection, trial: str, model: str, truth: str, decision: str) -> None:
    """Call this under the database's write lock, so that no other worker comes between."""
    totals = load(database, trial, model, truth)
    totals.update(truth, y_pred=decision)
    database.execute("REPLACE INTO totals VALUES (?, ?, ?, ?)", (trial, model, truth, totals.to_bytes()))


def judge(database: Connection) -> dict[str, object]:
    # A comparison has no change by class, so each true class has totals of its own.
    ok, fraud = (
        [load(database, TRIAL, model, truth) for model in ("current", "canary")] for truth in ("ok", "fraud")
    )
    overall = im.compare_totals(ok[0] + fraud[0], ok[1] + fraud[1])
    # Reviews count too, since a model can avoid every error by sending everything to review.
    changes = {
        "error_rate[ok]": im.compare_totals(*ok).error_rate,
        "error_rate[fraud]": im.compare_totals(*fraud).error_rate,
        "reject_rate": overall.reject_rate,
    }
    # Anyone may ask at any time, and the three figures share the 5%.
    intervals = {
        name: change.interval(1 - 0.05 / len(changes), anytime=True)
        for name, change in changes.items()
        if not math.isnan(change.value)
    }
    verdict = "undecided"
    if len(intervals) == len(changes) and all(high <= MARGIN for _, high in intervals.values()):
        verdict = "no worse"
    elif any(low > MARGIN for low, _ in intervals.values()):
        verdict = "worse"
    return {"verdict": verdict, "n": overall.n, "changes": intervals}
