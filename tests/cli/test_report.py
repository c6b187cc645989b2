"""What `report` and `merge` print and write."""

import base64
import io
import math
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import infometrics as im
import numpy as np
import pytest

DIGITS = Path(__file__).parents[2] / "examples" / "digits_predictions.csv"
PETS = "label,pred,p_cat,p_dog\ncat,cat,0.5,0.5\ndog,dog,0.5,0.5\ndog,reject,0.75,0.25\ncat,cat,1,0\n"


def test_the_bundled_predictions_match_plain_arithmetic(cli):
    rows = [line.split(",") for line in DIGITS.read_text().splitlines()[1:]]
    counts = np.zeros((10, 11), int)
    for row in rows:
        counts[int(row[0]), 10 if row[-1] == "reject" else int(row[-1])] += 1
    joint = counts / len(rows)
    true_shares, independent = joint.sum(1), np.outer(joint.sum(1), joint.sum(0))
    information = sum(p * math.log(p / q) for p, q in zip(joint.flat, independent.flat, strict=True) if p)
    ni = information / -(true_shares @ np.log(true_shares))
    loss = -sum(math.log(float(row[1 + int(row[0])])) for row in rows) / len(rows)

    report = cli.json("report", DIGITS)
    assert report["counts"] == counts.tolist()
    assert (report["ni"], report["cross_entropy"]) == pytest.approx((ni, loss), rel=1e-12)
    text = cli.text("report", DIGITS)
    for words in (f"cross-entropy {loss:.6f}", f"perplexity {math.exp(loss):.6f}", f"NI {ni:.6f}", "n 1,797"):
        assert words in text
    for words in ("95% interval", "by chance", "accuracy", "error rate", "reject rate", "9 | reject"):
        assert words in text


def test_many_classes_show_the_worst_confusions(cli, write):
    rows = [f"{i},{i}" for i in range(60)] + ["7,8"] * 3 + ["9,2"] * 5 + ["4,reject"] * 4
    text = cli.text("report", write("\n".join(["label,pred", *rows, ""])))
    assert "9 2 5 83.33% 4 (reject) 4 80.00% 7 8 3 75.00%" in text


def test_infinite_loss_is_explained(cli, write):
    name = write("label,score\n1,0\n1,0.5\n0,0.5\n")
    report = cli.json("report", name)
    assert (report["cross_entropy"], report["n_infinite"]) == (None, 1)
    text = cli.text("report", name)
    for words in ("cross-entropy infinite", "1 row gave the true class probability 0", "0.693147", "--clip"):
        assert words in text
    assert cli.json("report", name, "--clip", "0.25")["cross_entropy"] == pytest.approx(math.log(16) / 3)


def test_weights_whose_total_overflows(cli, write):
    assert "accuracy 100.00%" in cli.text("report", write("label,pred,sample_weight\na,a,1e308\nb,b,1e308\n"))


def test_a_saved_state_is_the_librarys(cli, write):
    cli.text("report", write("label,pred\n0,0\n1,ask\n"), "--reject", "ask", "--save", "state")
    expected = im.Evaluator(2, reject="ask", intervals=True)
    expected.update(0, y_pred=0)
    expected.update(1, y_pred="ask")
    assert Path("state").read_bytes() == expected.to_bytes()


def test_the_sample_behind_the_reject_curve_is_bounded_and_even(cli, monkeypatch):
    from infometrics._figures import predictions, sampling

    monkeypatch.setattr(sampling, "LARGE", (400, 400))
    sample = sampling.Reservoir(is_large=True)
    for batch in range(4):
        sample.add(predictions.Predictions(np.full(5000, batch), scores=np.full(5000, batch / 4)))
    assert (sample.rows_seen, len(sample.rows.truth)) == (20_000, 400)
    assert np.array_equal(sample.rows.scores, sample.rows.truth / 4)
    assert np.bincount(sample.rows.truth) == pytest.approx(100, abs=30)


def test_base(cli, write):
    report = cli.json("report", write(PETS), "--base", "2")
    assert (report["cross_entropy"], report["base"]) == (pytest.approx(1), 2)
    assert report["perplexity"] == pytest.approx(2)
    assert "cross-entropy 1.000000 bits" in cli.text("report", write(PETS), "--base", "2")


@pytest.mark.parametrize(
    ("content", "flags", "status"),
    [
        (PETS, ["--min-ni", "1"], 0),
        (PETS.replace("reject", "cat"), ["--min-ni", "0.9"], 1),
        ("label,pred\na,a\n", ["--min-ni", "0"], 1),
        (PETS, ["--max-cross-entropy", "0.7"], 0),
        (PETS, ["--max-cross-entropy", "0.7", "--base", "2"], 1),
        ("label,score\n1,0\n0,0\n", ["--max-cross-entropy", "100"], 1),
        ("label,pred\na,a\n", ["--max-cross-entropy", "1"], 2),
        (PETS, ["--min-ni", "nan"], 2),
    ],
)
def test_gates(cli, write, content, flags, status):
    outcome = cli("report", write(content), *flags)
    assert outcome.status == status
    assert (flags[0] in outcome.err) == (status != 0)


def test_saved_states_merge_to_the_whole(cli, write):
    header, *rows = PETS.splitlines(keepends=True)
    cli.text("report", write(PETS), "--save", "whole")
    cli.text("report", write(header + "".join(rows[:2])), "--save", "part1", "--skip-invalid")
    cli.text(
        "report", write(header + "".join(rows[2:]) + "cow,cat,1,0\n"), "--save", "part2", "--skip-invalid"
    )
    merged = cli.json("merge", "part2", "--into", "part1")
    assert (merged["counts"], merged["n_invalid"]) == ([[2, 0, 0], [0, 1, 1]], 1)
    assert (
        merged["cross_entropy"] == cli.json("merge", "whole")["cross_entropy"] == pytest.approx(math.log(2))
    )
    assert im.Evaluator.from_bytes(Path("part1").read_bytes()).report().n == 4


def test_merge_refuses_other_classes_and_other_files(cli, write):
    cli.text("report", write("label,pred\na,b\n"), "--save", "one")
    cli.text("report", write("label,pred\na,c\n"), "--save", "two")
    assert "--labels" in cli.error("merge", "one", "two")
    assert "log.csv" in cli.error("merge", "one", "log.csv")
    assert "cut" in cli.error("merge", write(Path("one").read_bytes()[:-3], "cut"))


def test_output_never_replaces_input_or_is_left_half_written(cli, write, monkeypatch):
    name, state = write(PETS), write("before", "state")
    assert "cannot write" in cli.error("report", name, "--save", name)
    assert "folder does not exist" in cli.error("report", name, "--html", "absent/page.html")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in cli.error("report", name, "--save", state, "--force")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: PETS, state: "before"}


ODD = ["<script>x</script>", "$\\frac$ & \x1b[31m"]
ODD_LOG = f"<i>\x07,pred,confidence\n{ODD[0]},{ODD[0]},0.9\n{ODD[1]},{ODD[0]},0.2\n{ODD[1]},{ODD[1]},0.8\n"


def test_names_stay_text_in_the_terminal(cli, write):
    text = cli.text("report", write(ODD_LOG), "--true", "<i>\x07", "--by", "<i>\x07")
    assert text.isprintable()
    assert "\\x1b[31m" in text
    assert "\x1b" not in cli.error("report", "\x1b[2J")


@pytest.mark.parametrize("command", [["report", "--by", "pred"], ["tune"]])
def test_the_page_is_self_contained_and_names_stay_text(cli, write, command):
    pytest.importorskip("matplotlib", reason="draws the plots")
    cli.text(command[0], write(ODD_LOG), *command[1:], "--true", "<i>\x07", "--html", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<i>|<link|href=|src=\"(?!data:)", page)
    drawings = [
        ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,([^"]+)', page)
    ]
    assert len(drawings) >= 2
    assert any(ODD[0] in "".join(drawing.itertext()) for drawing in drawings)


def test_wide_characters_line_up(cli, write):
    lines = cli("report", write("label,pred\n猫猫猫猫,猫猫猫猫\nab,ab\n")).out.splitlines()
    assert len({len(line) + line.count("猫") for line in lines if " | " in line}) == 1


def test_progress_shows_on_a_terminal_only(cli, write, small_batches, monkeypatch):
    monkeypatch.setattr("infometrics._cli.tables.passes._QUIET_SECONDS", 0)
    assert cli("report", write(PETS)).err == ""
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    cli("report", write(PETS + "cat,cat,oops,1\n" * 3))
    assert re.search(r"\rReading \[.*%.*\r +\rinfometrics: error", terminal.getvalue())


def run_python(code, *arguments, **variables):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, **variables}, check=False
    )


RUN = "import runpy; runpy.run_module('infometrics', run_name='__main__')"


def test_without_the_extra_it_says_what_to_install():
    without_polars = f"import sys; sys.modules['polars'] = None; {RUN}"
    assert run_python(without_polars, "report", "--help").returncode == 0
    result = run_python(without_polars, "report", DIGITS)
    assert result.returncode == 2
    assert "install the extra, infometrics[cli]" in result.stderr
    assert "Traceback" not in result.stderr


def test_an_ascii_terminal_shows_escapes(cli, write, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert cli("report", write("label,pred\né,é\na,a\n")).status == 0
    assert b"\\xe9" in sys.stdout.buffer.getvalue()


@pytest.mark.skipif(os.name != "nt", reason="elsewhere the locale tells the encoding")
@pytest.mark.parametrize(("asked", "encoding"), [("", "utf-8"), ("cp932", "cp932")])
def test_windows_writes_utf8_to_a_pipe_unless_told_otherwise(cli, write, asked, encoding):
    command = [sys.executable, "-m", "infometrics", "report", write("label,pred\n猫,猫\na,a\n")]
    variables = {**os.environ, "PYTHONIOENCODING": asked}
    assert "猫".encode(encoding) in subprocess.check_output(command, env=variables)
