"""A data row is never the header, and no row is dropped for looking like one."""

import pytest

openpyxl = pytest.importorskip("openpyxl", reason="the command line reads workbooks with openpyxl")


@pytest.fixture(params=["CSV", "workbook"])
def save(request, cli, write):
    def save(text):
        if request.param == "CSV":
            return write(text)
        book = openpyxl.Workbook()
        for line in text.splitlines():
            book.active.append([cell or None for cell in line.split(",")])
        book.save("log.xlsx")
        return "log.xlsx"

    return save


@pytest.mark.parametrize("title", ["", "Predictions, March\n", "Prediction log\n\n", "Date,2024-03-01\n"])
@pytest.mark.parametrize(
    "rows", ["time,date\nclass,prediction\n", "true,false\nfalse,true\n", "N,N\nY,N\n", "Y,P\nP,Y\n"]
)
@pytest.mark.parametrize(("header", "flags"), [("label,pred", []), ("a,b", ["--true", "a", "--pred", "b"])])
def test_cells_that_are_usual_names_stay_cells(cli, save, title, rows, header, flags):
    assert cli.json("report", save(f"{title}{header}\n{rows}"), *flags)["n"] == 2


@pytest.mark.parametrize(
    "content",
    [
        "approved,prediction\nN,N\nY,N\nY,Y\n",
        "approved,prediction\nTIME,DATE\nDATE,ORG\nORG,ORG\n",
        "approved,prediction\nclass,label\nverb,noun\nnoun,noun\n",
        "approved,flag,risk\nN,N,0.2\nY,y,NA\nY,true,0.7\n",
        "approved,word,risk\nN,label,\nY,target,pending\nY,score,0.7\n",
        "approved,word,risk\nN,a,0.1\nlabel,target,pending\nY,score,0.7\n",
    ],
    ids=range(6),
)
def test_the_first_row_is_the_header_whatever_follows(cli, save, content):
    assert "Its columns are 'approved'" in cli.error("report", save(content), "--by", "absent")


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("1,0.35\n0,0.2\n", ["--true", "1", "--score", "0.35"]),
        ("cat,dog\ncat,cat\ndog,dog\ncat,dog\n", ["--true", "cat", "--pred", "dog"]),
        ("r1,0,1\nr2,1,1\nr3,0,0\n", ["--true", "0", "--pred", "1"]),
    ],
    ids=range(3),
)
def test_a_table_without_a_header_is_refused(cli, save, content, flags):
    assert "header" in cli.error("report", save(content), *flags)


def test_a_row_is_a_repeated_header_only_in_every_column(cli, save):
    rows = "a,a,id\nlabel,a,2\nlabel,pred,id\nlabel,label,3\n"
    assert cli.json("report", save(f"label,pred,id\n{rows}"))["counts"] == [[1, 0, 0], [1, 1, 0]]


def test_a_row_is_empty_only_in_every_column(cli, save):
    assert "missing" in cli.error("report", save("label,score,id\n1,0.5,1\n,,\n1,,2\n"))
    name = save("label,pred,id\na,a,1\n,,\n,,2\n")
    assert cli.json("report", name, "--reject-missing")["n_unlabelled"] == 1


@pytest.mark.parametrize("header", ["animal,0,1", ",0,1", "0,1,2"])
def test_numbers_may_name_columns_of_scores(cli, save, header):
    name, (truth, *scores) = save(f"{header}\n1,0.25,0.75\n1,0.5,0.5\n"), header.split(",")
    flags = ["--true", truth or "column 1", "--score", *scores, "--labels", "0,1"]
    assert cli.json("report", name, *flags)["n"] == 2
