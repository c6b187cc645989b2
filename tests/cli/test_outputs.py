"""No output destroys a file that the command did not write."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import infometrics as im
import pytest

LOG = "label,score\n" + "0,0.1\n1,0.9\n0,0.3\n1,0.6\n" * 10
WRITERS = [
    ["report", "log.csv", "--html"],
    ["report", "log.csv", "--save"],
    ["tune", "log.csv", "--out"],
    ["tune", "log.csv", "--html"],
    ["compare", "log.csv", "other.csv", "--html"],
    ["merge", "day.state", "--save"],
    ["apply", "rule.json", "log.csv", "--out"],
    ["fuzz", "--metric", "entropy", "--max-examples", "2", "--vectors"],
]
writers = pytest.mark.parametrize("command", WRITERS, ids=lambda words: f"{words[0]} {words[-1]}")
on_posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no /dev/fd")


@pytest.fixture(autouse=True)
def _files(cli, write):
    write(LOG), write(LOG, "other.csv"), write(im.Evaluator(2).to_bytes(), "day.state")
    write(im.threshold_rule((0.4, 0.7), labels=[0, 1], scores="probability").to_json(), "rule.json")


@writers
@pytest.mark.parametrize("content", [LOG, "<!DOCTYPE html>\n<p>mine", "\x1f\x8b", '{"format": "other"}'])
def test_a_file_of_another_kind_is_kept(cli, write, command, content):
    write(content.encode("latin-1"), "mine.csv")
    assert "--force" in cli.error(*command, "mine.csv")
    assert Path("mine.csv").read_bytes() == content.encode("latin-1")


@writers
def test_force_an_empty_file_and_an_earlier_output_are_replaced(cli, write, command):
    cli.text(*command, write(LOG, "mine.csv"), "--force")
    assert Path("mine.csv").read_bytes() != LOG.encode()
    cli.text(*command, "mine.csv")
    cli.text(*command, write("", "empty.csv"))
    assert Path("empty.csv").stat().st_size


def test_one_kind_of_output_does_not_replace_another(cli):
    assert "not a page" in cli.error("report", "log.csv", "--html", "rule.json")
    assert "not a rule" in cli.error("tune", "log.csv", "--out", "day.state")


@writers
def test_an_output_can_be_thrown_away(cli, command):
    before = sorted(os.listdir())
    cli.text(*command, os.devnull)
    assert sorted(os.listdir()) == before


def test_a_read_only_output_leaves_no_draft(cli):
    """Windows refuses to replace it, and other systems go by the folder's mode."""
    before = sorted(os.listdir())
    os.chmod("day.state", 0o444)
    cli("report", "log.csv", "--save", "day.state")
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_not_even_force_replaces_an_input(cli, link):
    with suppress(OSError):
        link("log.csv", "alias.csv")
    if os.name == "nt" and not os.path.exists("alias.csv"):
        pytest.skip("on Windows, a symbolic link takes a privilege")
    assert "inputs" in cli.error("report", "log.csv", "--html", "alias.csv", "--force")
    assert Path("log.csv").read_text() == LOG


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "jsonl", "json", "parquet", "xlsx"])
def test_apply_replaces_only_a_log_of_the_very_same_columns(cli, ending):
    command = "apply", "rule.json", "log.csv", "--out", f"out.{ending}"
    for _ in range(2):
        cli.text(*command)
    assert "--force" in cli.error(*command, "--column", "new")


def test_apply_keeps_what_stands_beside_such_a_log(cli, write):
    openpyxl = pytest.importorskip("openpyxl")
    cli.text("apply", "rule.json", "log.csv", "--out", "book.xlsx")
    book = openpyxl.load_workbook("book.xlsx")
    book.create_sheet("Notes").append(["keep"])
    book.save("book.xlsx")
    write(json.dumps({"notes": "keep", "rows": [{"label": 1, "score": 0.9, "decision": 1}] * 2}), "run.json")
    for name in ("book.xlsx", "run.json"):
        before = Path(name).read_bytes()
        assert "--force" in cli.error("apply", "rule.json", "log.csv", "--out", name)
        assert Path(name).read_bytes() == before


def shell(line):
    return subprocess.run(f"'{sys.executable}' -m infometrics {line}", shell=True, capture_output=True)


@on_posix
@pytest.mark.parametrize("target", ["/dev/stdout >>", "/dev/fd/1 >>", "/dev/fd/3 3>>", "link >>"])
def test_an_open_file_is_appended_to(cli, target):
    os.symlink("/dev/stdout", "link")
    cli.text("apply", "rule.json", "log.csv", "--out", "all.csv")
    once = Path("all.csv").read_text()
    assert shell(f"apply rule.json log.csv --out {target} all.csv").returncode == 0
    assert Path("all.csv").read_text() == once * 2


@on_posix
def test_a_log_is_not_appended_to_itself():
    assert shell("apply rule.json log.csv --out /dev/stdout >> log.csv").returncode == 2
    assert Path("log.csv").read_text() == LOG
