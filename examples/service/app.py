"""A fraud classifier that abstains by a fitted rule, takes late labels, and exports counters."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Literal

from fastapi import FastAPI, HTTPException, Response
from infometrics import DecisionRule
from infometrics.prometheus import Metrics
from model import fraud_score
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest, multiprocess
from pydantic import BaseModel, Field

HERE = Path(__file__).parent
DATABASE = os.environ.get("PENDING_DATABASE", HERE / "pending.sqlite")

rule = DecisionRule.from_json((HERE / "rule.json").read_bytes())
# Under gunicorn the counters live in files that all workers share, so they need no registry.
metrics = Metrics(rule.labels, reject=rule.reject, labelnames=["channel"], registry=None)
# Prometheus must see a series at zero, or increase() misses its first rows.
for channel in ("web", "app"):
    metrics.decided([], tags={"channel": channel})

app = FastAPI()


class Payment(BaseModel):
    id: str = Field(max_length=100)
    channel: Literal["web", "app"]
    risk: float = Field(ge=-30, le=30)


class Truth(BaseModel):
    id: str
    label: Literal["ok", "fraud"]


def execute(statement: str, *parameters: object) -> list[tuple]:
    """A label may reach any worker, or come after a restart, so predictions wait for theirs on disk."""
    with closing(sqlite3.connect(DATABASE, timeout=30)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS pending (id TEXT PRIMARY KEY, channel, score, decision)")
        return database.execute(statement, parameters).fetchall()


@app.post("/predict")
def predict(payment: Payment) -> dict[str, float | str]:
    score = fraud_score(payment.risk)
    decision = rule.predict(score)
    try:
        execute("INSERT INTO pending VALUES (?, ?, ?, ?)", payment.id, payment.channel, score, decision)
    except sqlite3.IntegrityError:
        raise HTTPException(409, "this payment is already waiting for its label") from None
    metrics.decided(decision, y_score=score, tags={"channel": payment.channel})
    return {"score": score, "decision": decision, "worker": str(os.getpid())}


@app.post("/label", status_code=204)
def label(truth: Truth) -> None:
    # Deleting the prediction makes a label that is sent twice count once.
    found = execute("DELETE FROM pending WHERE id = ? RETURNING channel, score, decision", truth.id)
    if not found:
        raise HTTPException(404, "no payment with this id is waiting for a label")
    [(channel, score, decision)] = found
    metrics.update(truth.label, score, y_pred=decision, tags={"channel": channel})


@app.get("/metrics")
def scrape() -> Response:
    """The sum over every worker, dead ones included."""
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
