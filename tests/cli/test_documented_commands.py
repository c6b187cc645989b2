"""Runs the `infometrics` commands that the README and the docs show, on files of the names that they use."""

import gzip
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(?:sh|console|text)\n(.*?)^```", re.M | re.S)
# After a prompt, the rest of the block is what the command prints.
COMMAND = re.compile(r"^\$ infometrics (.*)\n((?s:.*))|^infometrics (.*)", re.M)
TEMPLATE = "FUNCTION"


def commands(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    found = [(shown or plain, output) for block in blocks for shown, output, plain in COMMAND.findall(block)]
    return [(command, output) for command, output in found if TEMPLATE not in command]


# The guide to releasing needs a shell, and has a test of its own.
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if commands(page) and page.name != "releasing.md"
]


@pytest.fixture
def users_files(cli, write, tmp_path, monkeypatch):
    import polars as pl

    (tmp_path / "examples").mkdir()
    shutil.copy(ROOT / "examples" / "digits_predictions.csv", tmp_path / "examples")
    rows = [
        {
            "id": row,
            "label": "fraud" if row % 2 else "ok",
            "p_ok": 1 - (score := (row % 2 * 60 + row % 40) / 100),
            "p_fraud": score,
            "region": "east" if row % 3 else "west",
            "time": f"2026-01-0{1 + row % 4}T10:00:00",
        }
        for row in range(200)
    ]
    log = pl.DataFrame(rows)
    for name in ("validation.csv", "monday.csv", "tuesday.csv", "wednesday.csv", "new.csv"):
        log.write_csv(name)
    log.with_columns(pl.col("p_ok", "p_fraud") / 2 + 0.25).write_csv("old.csv")
    log.drop("label").write_csv("predictions.csv")
    log.select("id", "label").write_csv("labels.csv")
    log.write_parquet("test.parquet")
    (tmp_path / "logs").mkdir()
    write(gzip.compress(log.write_ndjson().encode()), "logs/a.jsonl.gz")
    write("from infometrics import cross_entropy as my_loss\n", "mymodule.py")
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_succeed_and_print_what_is_shown(page, cli, users_files):
    for command, shown in commands(page):
        if "--html" in command:
            pytest.importorskip("matplotlib", reason="the HTML report draws with matplotlib")
        outcome = cli(*shlex.split(command.partition(" > ")[0]))
        assert outcome.status == 0, f"{command}\n{outcome.err}"
        if shown:
            assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), ".*"), outcome.out, re.S), (
                command
            )
