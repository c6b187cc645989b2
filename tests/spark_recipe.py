"""Runs the manual's recipe on a local Spark, and compares the bytes with one process's: `make test-spark`."""

import os
import re
import sys
import tempfile
from pathlib import Path

os.environ |= {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "PYSPARK_PYTHON": sys.executable,
}

import duckdb
import infometrics as im
import numpy as np
import polars as pl
import pyspark
from pyspark.sql import SparkSession

ROWS = 1_000_000
PAGE = Path(__file__).parents[1] / "docs" / "guides" / "services.md"


def predictions():
    random = np.random.default_rng(0)
    scores = random.beta(0.3, 3, ROWS).astype(np.float32)
    labels = np.where(random.random(ROWS) < scores, "fraud", "ok")
    tenants = pl.Series([None, *(f"tenant {number}" for number in range(200))])[
        random.integers(201, size=ROWS)
    ]
    return pl.DataFrame({"label": labels, "score": scores, "tenant": tenants})


def totals_of(batches):
    totals = im.Segments(im.Evaluator(["ok", "fraud"]))
    for rows in batches:
        totals.update(rows["label"], rows["score"], by=rows["tenant"])
    return totals


def main(path):
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)
    [recipe], names = [block for block in blocks if "mapInArrow" in block], {"im": im, "__name__": "__main__"}
    exec(recipe, names)
    (frame := predictions()).write_parquet(path, row_group_size=70_000)
    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    with builder.config("spark.driver.bindAddress", "127.0.0.1").getOrCreate() as spark:
        log = spark.read.parquet(path)
        found = {
            f"Spark {pyspark.__version__}": names["by_tenant"](log),
            "Spark, shuffled into 7 parts": names["by_tenant"](log.repartition(7)),
            "Spark, with empty parts": names["by_tenant"](log.repartition(9, "label")),
        }
    found[f"DuckDB {duckdb.__version__}"] = totals_of(
        duckdb.read_parquet(path).order("score").to_arrow_reader(99_999)
    )
    found[f"polars {pl.__version__}"] = totals_of(pl.scan_parquet(path).collect_batches())
    expected = totals_of([frame]).to_bytes()
    for name, totals in found.items():
        print(f"{name}: {totals.total().report().n:,} rows in {len(totals)} segments")
        if totals.to_bytes() != expected:
            raise SystemExit("those are not the bytes of one process")
    print("All have the bytes of one process.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(f"{folder}/predictions.parquet")
