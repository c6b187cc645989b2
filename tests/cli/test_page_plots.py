"""What the pictures on a page tell the reader."""

import base64
import re
from pathlib import Path

import pytest
from miscalibrated import rare_class, sigmoid

pl = pytest.importorskip("polars", reason="the command line reads files with polars")
pytest.importorskip("matplotlib", reason="pages need matplotlib")


def test_a_page_of_two_classes_judges_the_second_by_name_and_recommends_no_reject_rate(cli):
    y_true, log_odds = rare_class(500, 0.1, 2)
    labels = [["ok", "fraud"][code] for code in y_true]
    pl.DataFrame({"label": labels, "p_fraud": sigmoid(log_odds)}).write_csv("log.csv")
    cli.text("report", "log.csv", "--html", "page.html")
    pictures = re.findall(r"data:image/svg\+xml;base64,([\w+/=]+)", Path("page.html").read_text("utf-8"))
    drawn = "".join(base64.b64decode(picture).decode() for picture in pictures)
    for words in ("probability of class fraud", "95% interval", "selective risk"):
        assert words in drawn
    assert "best here" not in drawn
