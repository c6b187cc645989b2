"""`compare` with --by, --every and --require-each, and the number formats of a page's tables."""

import re
from pathlib import Path

import infometrics as im
import numpy as np
import pytest
from made_up_logs import save

ROWS = 1200
RANDOM = np.random.default_rng(0)
OLD = RANDOM.random(ROWS).round(3).clip(0.01, 0.99)
TRUTH, SITES = 1 * (RANDOM.random(ROWS) < OLD), np.array(["eu", "us"])[np.arange(ROWS) % 2]
NEW = np.where(SITES == "us", (1 - OLD).round(3), OLD)
TIMES = [f"2024-05-0{1 + row // 600}T10:00:00" for row in range(ROWS)]


@pytest.fixture
def logs(cli):
    old = save({"label": TRUTH, "score": OLD, "site": SITES, "time": TIMES})
    Path(old).rename("old" + Path(old).suffix)
    return "old" + Path(old).suffix, save({"score": NEW})


def test_each_segment_has_the_librarys_comparison(cli, logs):
    found = cli.json("compare", *logs, "--by", "site", "--every", "1d")
    assert [(each["period"][:10], each["by"]) for each in found["segments"]] == [
        (f"2024-05-0{day}", {"site": site}) for day in (1, 2) for site in ("eu", "us")
    ]
    rows = (SITES == "us") & (np.arange(ROWS) >= 600)
    expected = im.compare(TRUTH[rows], OLD[rows], NEW[rows]).to_dict()
    for name in ("n", "cross_entropy", "error_rate", "kl"):
        assert found["segments"][3][name] == pytest.approx(expected[name])
    assert found["segments"][3]["candidate"]["recall"] == expected["candidate"]["recall"]
    assert {name: found[name] for name in expected} == cli.json("compare", *logs)


def test_each_segment_is_gated(cli, logs):
    outcome = cli("compare", *logs, "--by", "site", "--require-each", "error_rate.high<=0.02")
    assert (outcome.status, outcome.err.count("gate failed: in us, error_rate.high")) == (1, 1)
    assert "in eu" not in outcome.err
    assert re.search(r"us +600 .*worse", outcome.out)
    assert "--by or --every" in cli.error("compare", *logs, "--require-each", "n>=1")


def test_bad_and_unlabelled_rows_count_in_their_own_segment(cli, write):
    old = write("label,score,site\n1,.9,x\n0,.2,x\n1,.8,y\n,.3,y\n,.4,z\n", "old.csv")
    new = write("score\n.8\n.1\n7\n.3\n.4\n", "new.csv")
    found = cli.json("compare", old, new, "--by", "site", "--skip-invalid")
    counts = [(each["n"], each["baseline"]["n"], each["baseline"]["n_invalid"]) for each in found["segments"]]
    assert (counts, found["candidate"]["n_invalid"]) == ([(2, 2, 0), (1, 0, 1), (1, 0, 0)], 1)


def test_each_column_comes_from_the_log_that_has_it(cli, write):
    old = write("label,score,Shop,tier\n0,.2,a,1\n1,.7,b,2\n1,7,c,3\n", "old.csv")
    new = write("score,date,tier,os\n.3,2024-01-05,1.0,x\n.6,2024-02-05,,y\n.6,2024-02-06,3,z\n", "new.csv")
    found = cli.json("compare", old, new, "--skip-invalid", "--by", "os", "shop", "tier", "--every", "1mo")
    assert [(each["period"][:7], list(each["by"].items()), each["n"]) for each in found["segments"]] == [
        ("2024-01", [("os", "x"), ("Shop", "a"), ("tier", 1)], 1),
        ("2024-02", [("os", "y"), ("Shop", "b"), ("tier", 2)], 1),
        ("2024-02", [("os", "z"), ("Shop", "c"), ("tier", 3)], 0),
    ]


def test_the_logs_must_agree_in_their_segments(cli, write):
    old, new = write("label,score,shop\n0,.2,a\n1,.7,a\n", "old.csv"), write("score,shop\n.3,a\n.6,b\n")
    assert "line 3 have different values of 'shop'" in cli.error("compare", old, new, "--by", "shop")


def test_a_segment_that_the_candidate_lacks_fails_its_gate(cli, write):
    old = write("id,label,score,site\n1,1,.9,x\n2,0,.2,x\n3,1,.8,y\n", "old.csv")
    new = write("id,score\n1,.8\n2,.1\n")
    outcome = cli("compare", old, new, "--on", "id", "--by", "site", "--require-each", "n>=1")
    assert (outcome.status, "in y, n is 0" in outcome.err) == (1, True)


def test_the_periods_are_the_baselines(cli, write):
    old = write("label,score,time\n1,.9,2024-01-01\n0,.2,2024-01-02\n", "old.csv")
    found = cli.json("compare", old, write("score,time\n.8,2025-05-05\n.1,2025-05-05\n"), "--every", "1d")
    assert [each["period"][:10] for each in found["segments"]] == ["2024-01-01", "2024-01-02"]


def formats_by_column(page):
    for table in re.findall(r'<table class="grid">.*?<tbody>(.*?)</tbody>', page, re.S):
        rows = [re.findall(r"<td>(.*?)</td>", row) for row in table.split("</tr>")[:-1]]
        for column in zip(*rows, strict=True):
            numbers = re.findall(r"\d[\d,]*(\.\d+)?(e[-+])?\d*(%?)", " ".join(column))
            yield {(len(decimals), bool(exponent), unit) for decimals, exponent, unit in numbers}


def test_a_column_of_a_page_has_one_number_format(cli, logs):
    pytest.importorskip("matplotlib")
    cli.text("compare", *logs, "--by", "site", "--html", "compare.html")
    sure = np.where(SITES == "eu", np.where(TRUTH, 1 - 1e-9, 1e-9), OLD)
    weights = np.where(SITES == "eu", 1000, 0.001 + OLD)
    log = save({"label": TRUTH, "score": sure, "site": SITES, "sample_weight": weights})
    cli.text("report", log, "--by", "site", "--html", "report.html")
    for name in ("compare.html", "report.html"):
        page = re.sub("95% interval", "", Path(name).read_text("utf-8"))
        assert max(map(len, formats_by_column(page))) == 1
