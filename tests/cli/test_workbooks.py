"""Excel workbooks."""

import datetime
import math
import zipfile

import pytest

openpyxl = pytest.importorskip("openpyxl", reason="the command line reads workbooks with openpyxl")

TABLE = [["label", "score"], [0, 0.25], [1, 0.5], [1, 0.875]]
LOSS = pytest.approx(-math.log(0.75 * 0.5 * 0.875) / 3)
SHEET = "xl/worksheets/sheet1.xml"


def save(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save("log.xlsx")
    return "log.xlsx"


def edit(old, new, part=SHEET):
    with zipfile.ZipFile("log.xlsx") as archive:
        parts = {name: archive.read(name).decode().replace(" />", "/>") for name in archive.namelist()}
    parts[SHEET] = parts[SHEET].replace("<v></v>", "<v/>")
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new)
    with zipfile.ZipFile("log.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)


@pytest.mark.parametrize(
    "rows",
    [
        TABLE,
        [["Predictions"], [], ["made on", "Monday"], *([None, *row] for row in TABLE)],
        [TABLE[0], ["0", " 0,25"], [], [" "], TABLE[0], [True, "0.5"], [1.0, 0.875]],
        [[*row, "=1/0", "#N/A"] for row in TABLE],
    ],
    ids=["plain", "title", "numbers as text", "unused formulas"],
)
def test_a_sheet_is_read(cli, small_batches, rows):
    assert cli.json("report", save(log=rows))["cross_entropy"] == LOSS


def test_formats_change_no_value_and_dates_are_times(cli):
    times = ["time", *(datetime.datetime(2024, 3, day, 10) for day in (1, 1, 2))]
    book = openpyxl.load_workbook(save(log=[[*row, time] for row, time in zip(TABLE, times, strict=True)]))
    for cell in book.active["B"]:
        cell.number_format = "0%"
    book.save("log.xlsx")
    report = cli.json("report", "log.xlsx", "--every", "1d")
    assert (report["cross_entropy"], [segment["n"] for segment in report["segments"]]) == (LOSS, [2, 1])
    assert "row 2" in cli.error("report", "log.xlsx", "--score", "time")


def test_the_sheet_is_found_or_asked_for(cli):
    report = cli.json("report", save(["old"], about=[["model", "m"]], empty=[], old=TABLE[:3], test=TABLE))
    assert report["cross_entropy"] == LOSS
    assert any("sheet 'test'" in note for note in report["notes"])
    assert "'log.xlsx#train'" in cli.error("report", save(train=TABLE[:3], test=TABLE))
    assert cli.json("report", "log.xlsx#test")["cross_entropy"] == LOSS


def test_a_formula_gives_its_stored_result(cli):
    save(log=[*TABLE[:3], [1, "=7/8"]])
    assert "row 4, column 'score': a formula has no stored result" in cli.error("report", "log.xlsx")
    edit("<v/>", "<v>0</v>")
    assert "no stored result" in cli.error("report", "log.xlsx")
    edit("</f><v>0</v>", "</f><v>0.875</v>")
    assert cli.json("report", "log.xlsx")["cross_entropy"] == LOSS


def test_the_escapes_in_shared_strings_are_decoded(cli):
    save(log=[["label", "pred"], [777, 777], [778, 778]])
    for number in (0, 1):
        edit(f't="n"><v>{777 + number}', f't="s"><v>{number}')
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    edit("</Types>", f'<Override PartName="/xl/s.xml" ContentType="{kind}"/></Types>', "[Content_Types].xml")
    texts = "<si><t>a_x000D_b</t></si><si><t>a_x005F_x000D_b</t></si>"
    with zipfile.ZipFile("log.xlsx", "a") as archive:
        archive.writestr("xl/s.xml", f'<sst xmlns="{openpyxl.xml.constants.SHEET_MAIN_NS}">{texts}</sst>')
    assert cli.json("report", "log.xlsx")["labels"] == ["a\rb", "a_x000D_b"]


def test_an_error_is_no_class(cli):
    report = cli.json("report", save(log=[*TABLE, ["#N/A", 0.5]]))
    assert (report["cross_entropy"], report["n_unlabelled"]) == (LOSS, 1)
    assert any("#N/A" in note for note in report["notes"])


def test_the_stated_size_of_a_sheet_is_not_trusted(cli):
    save(log=TABLE)
    edit('ref="A1:B4"', 'ref="A1:B2"')
    assert cli.json("report", "log.xlsx")["n"] == 3


@pytest.mark.parametrize(
    ("new", "copies", "cause"),
    [
        (" ", 20 << 20, "inflates"),
        ('<row r="999999999"><c><v>1</v></c></row>', 1, "expand too far"),
        ('<row><c r="XFD1"><v>1</v></c></row>', 5000, "expand too far"),
        ("<row", 1, "damaged"),
    ],
    ids=["inflation", "far row", "far column", "bad XML"],
)
def test_a_small_file_cannot_take_long(cli, new, copies, cause):
    save(log=TABLE + TABLE[1:] * 20)
    edit("</sheetData>", f"{new * copies}</sheetData>")
    assert cause in cli.error("report", "log.xlsx")
