"""`Segments` against polars' own `group_by` with a hand-written loss, on one thread."""

import os
from functools import partial

from harness import duration, peak_memory, pin_to_one_cpu, print_table, race

pin_to_one_cpu()
os.environ["POLARS_MAX_THREADS"] = "1"

import infometrics as im  # noqa: E402
import numpy as np  # noqa: E402
import polars as pl  # noqa: E402

ROWS = 5_000_000
SEGMENTS = 200
# polars keeps a string of up to 12 bytes within its view, and a longer one in a buffer.
KEYS = {"short": "tenant-{:03}", "long": "customer-account-{:05}"}

WIDE_ROWS = """
import infometrics, numpy as np
logits = np.random.default_rng(0).standard_normal((10_000, 24_000), np.float32)
segments = infometrics.Segments(infometrics.Evaluator(24_000, from_logits=True))
def work():
    segments.update(np.arange(10_000), logits, by=np.arange(10_000))
"""


def log_of(columns: int, key_form: str) -> pl.DataFrame:
    random = np.random.default_rng(0)
    names = [key_form.format(number) for number in range(SEGMENTS)]
    scores = random.dirichlet(np.ones(max(columns, 2)), ROWS).T[:columns]
    return pl.DataFrame(
        {
            # From a list, so that each row's string lies by itself, as it does when read from a file.
            "key": [names[number] for number in random.integers(SEGMENTS, size=ROWS).tolist()],
            "y": random.integers(max(columns, 2), size=ROWS),
            **{f"p{column}": np.ascontiguousarray(values) for column, values in enumerate(scores)},
        }
    )


def by_hand(log: pl.DataFrame, engine: str) -> pl.DataFrame:
    """The mean loss alone, with no check of the rows and no matrix."""
    first, *others = log.columns[2:]
    likelihood = (
        pl.col(first) if others else pl.when(pl.col("y") == 1).then(first).otherwise(1 - pl.col(first))
    )
    for number, column in enumerate(others, 1):
        likelihood = pl.when(pl.col("y") == number).then(column).otherwise(likelihood)
    loss = -likelihood.log().mean().alias("loss")
    if engine == "eager":
        return log.group_by("key").agg(loss)
    return log.lazy().group_by("key").agg(loss).collect(engine=engine)


def in_segments(log: pl.DataFrame) -> im.Segments:
    scores = log.drop("key", "y")
    segments = im.Segments(im.Evaluator(max(scores.width, 2), threads=1))
    segments.update(log["y"], scores if scores.width > 1 else scores.to_series(), by=log["key"])
    return segments


def against_polars() -> None:
    rows = []
    for columns in (1, 4):
        for length, key_form in KEYS.items():
            log = log_of(columns, key_form)
            ours = in_segments(log)
            for key, loss in by_hand(log, "eager").iter_rows():
                np.testing.assert_allclose(ours[key].report().cross_entropy, loss, rtol=1e-9)
            calls = {engine: partial(by_hand, log, engine) for engine in ("eager", "in-memory", "streaming")}
            seconds = race({"ours": partial(in_segments, log), **calls})
            own, engine = seconds.pop("ours"), min(seconds, key=seconds.__getitem__)
            scores = f"{columns} probabilities" if columns > 1 else "one score"
            best = seconds[engine]
            rows.append([scores, length, duration(own), f"{duration(best)} ({engine})", f"{best / own:.2f}"])
    print_table(["a row has", "keys", "Segments", "polars at its best", "× polars' speed"], rows)


def many_segments() -> None:
    few, many = im.Segments(im.Evaluator(2)), im.Segments(im.Evaluator(2))
    many.update(np.zeros(10_000, int), np.full(10_000, 0.5), by=np.arange(10_000))
    seconds = race(
        {
            "one row, into one segment": partial(few.update, 1, 0.5, by=7),
            "one row, into one of 10,000 segments": partial(many.update, 1, 0.5, by=7),
            "copy of 10,000 segments": many.copy,
            "to_bytes of them": many.to_bytes,
        }
    )
    rows = [[name, duration(time)] for name, time in seconds.items()]
    rows.append(["memory for 10,000 × 24,000 logits in 10,000 segments", f"{peak_memory(WIDE_ROWS):.0f} MiB"])
    print_table(["cost", "measured"], rows)


if __name__ == "__main__":
    against_polars()
    many_segments()
