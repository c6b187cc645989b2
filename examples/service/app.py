"""A fraud classifier that abstains by a fitted rule, takes late labels, and tries a canary.

A prediction waits for its label in `service.sqlite`, or in the file that `SERVICE_DATABASE` names, so it
outlives a restart. One that is never labelled stays there. A payment with no risk goes to review:

    curl 127.0.0.1:8000/predict --json '{"id": "1", "tenant": "acme", "risk": null}'
    curl 127.0.0.1:8000/label --json '{"id": "1", "label": "fraud"}'
"""

import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, get_args

import canary
from fastapi import FastAPI, HTTPException, Response
from infometrics import DecisionRule
from infometrics.prometheus import Metrics
from model import Tenant, fraud_score
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest, multiprocess
from pydantic import BaseModel, Field

HERE = Path(__file__).parent
DATABASE = os.environ.get("SERVICE_DATABASE", HERE / "service.sqlite")
PENDING = "CREATE TABLE IF NOT EXISTS pending (id TEXT PRIMARY KEY, tenant, trial, model, score, decision)"

rule = DecisionRule.from_json((HERE / "rule.json").read_bytes())
# Under gunicorn the counters live in files that all workers share, so they need no registry.
metrics = Metrics(rule.labels, reject=rule.reject, labelnames=["tenant"], registry=None)
# Prometheus must see a series at zero, or increase() misses its first rows.
for tenant in get_args(Tenant):
    metrics.decided([], tags={"tenant": tenant})

app = FastAPI()


class Payment(BaseModel):
    id: str = Field(max_length=100)
    tenant: Tenant
    risk: float | None = Field(ge=-30, le=30)


class Truth(BaseModel):
    id: str
    label: Literal["ok", "fraud"]


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    """A label may reach any worker, or come after a restart, so all that it needs is on disk."""
    with closing(sqlite3.connect(DATABASE, timeout=30)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        database.execute(PENDING)
        database.execute(canary.TABLE)
        yield database


@app.post("/predict")
def predict(payment: Payment) -> dict[str, float | str | None]:
    model = canary.deal(payment.id)
    answer = fraud_score(payment.risk, model)
    decision = rule.predict(answer, on_invalid="reject")
    # Without its NaN the row counts as the review that it is. on_invalid="count" would leave it out,
    # and a model that fails on its hard rows would look better for it.
    score = None if math.isnan(answer) else answer
    row = (payment.id, payment.tenant, canary.TRIAL, model, score, decision)
    try:
        with transaction() as database:
            database.execute("INSERT INTO pending VALUES (?, ?, ?, ?, ?, ?)", row)
    except sqlite3.IntegrityError:
        raise HTTPException(409, "this payment is already waiting for its label") from None
    metrics.decided(decision, y_score=score, tags={"tenant": payment.tenant})
    return {"score": score, "decision": decision, "model": model, "worker": str(os.getpid())}


@app.post("/label", status_code=204)
def label(truth: Truth) -> None:
    # The prediction is deleted and counted in one step, so neither a repeat nor a crash counts it twice.
    with transaction() as database:
        found = database.execute("DELETE FROM pending WHERE id = ? RETURNING *", [truth.id]).fetchall()
        if not found:
            raise HTTPException(404, "no payment with this id is waiting for a label")
        [(_, tenant, trial, model, score, decision)] = found
        canary.count(database, trial, model, truth.label, decision)
    metrics.update(truth.label, score, y_pred=decision, tags={"tenant": tenant})


@app.get("/canary")
def verdict() -> dict[str, object]:
    with transaction() as database:
        return canary.judge(database)


@app.get("/metrics")
def scrape() -> Response:
    """The sum over every worker, dead ones included."""
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
