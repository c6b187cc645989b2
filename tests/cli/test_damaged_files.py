"""A damaged file gives a message, and a small one cannot take much memory or time."""

import base64
import gzip
import io
import json
import random
import tracemalloc
import zipfile

import numpy as np
import pytest

pa = pytest.importorskip("pyarrow", reason="writes the Parquet files")
pq = pytest.importorskip("pyarrow.parquet", reason="writes the Parquet files")
openpyxl = pytest.importorskip("openpyxl", reason="writes the workbooks")

COLUMNS = {"label": [0, 1] * 10, "probs": [[0.75, 0.25], [0.375, 0.625]] * 10, "text": ['x,"é"\n'] * 20}
ROWS = pa.table(COLUMNS).to_pylist()
CSV = "label,p_a,p_b,text\n" + 'a,0.75,0.25,"x,""é""\n"\nb,0.375,0.625,y\n' * 10


def saved(save, *arguments, **options):
    save(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def workbook(buffer):
    book = openpyxl.Workbook()
    for row in [["label", "score"], *[[0, 0.25], [1, 0.625]] * 10]:
        book.active.append(row)
    book.save(buffer)


def parquet(**options):
    return saved(lambda buffer: pq.write_table(pa.table(COLUMNS), buffer, **options))


CHECKSUMMED = {
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "npz": saved(np.savez, **COLUMNS),
    "npz compressed": saved(np.savez_compressed, **COLUMNS),
    "npy in gzip": gzip.compress(saved(np.save, COLUMNS["probs"]), 0, mtime=0),
    "workbook": saved(workbook),
}
FILES = CHECKSUMMED | {
    "CSV": CSV.encode(),
    "plain CSV": b"label,score\n" + b"0,0.25\n1,0.625\n" * 10,
    "JSON Lines": "".join(f"{json.dumps(row)}\n" for row in ROWS).encode(),
    "JSON array": json.dumps(ROWS, indent=1).encode(),
    "JSON columns": json.dumps(COLUMNS).encode(),
    "Parquet": parquet(),
    "Parquet uncompressed": parquet(compression="none", use_dictionary=False),
    "npy": saved(np.save, COLUMNS["probs"]),
}
TRIALS = 24


@pytest.mark.parametrize("form", FILES)
def test_cut_and_flipped_bytes_give_no_traceback(cli, write, form):
    rng, content = random.Random(form), FILES[form]
    others = [write(saved(np.save, COLUMNS["label"]), "y_true.npy")] if "npy" in form else []
    clean = cli.json("report", write(content), *others)
    for trial in range(TRIALS):
        at = rng.randrange(len(content))
        flipped = bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :]
        outcome = cli("report", write(content[:at] + (flipped if trial % 4 else b"")), *others, "--json")
        assert (outcome.status, "Traceback" in outcome.err) in ((0, False), (2, False)), (at, outcome.err)
        if outcome.status == 0 and form in CHECKSUMMED:
            assert json.loads(outcome.out)["cross_entropy"] == clean["cross_entropy"], at


@pytest.mark.parametrize("form", [form for form in FILES if form not in ("CSV", "plain CSV", "JSON Lines")])
@pytest.mark.parametrize("is_copy", [True, False])
def test_what_follows_a_file_is_never_passed_over(cli, write, form, is_copy):
    others = [write(saved(np.save, COLUMNS["label"]), "y_true.npy")] if "npy" in form else []
    outcome = cli("report", write(FILES[form] + (FILES[form] if is_copy else b"more")), *others, "--json")
    assert "Traceback" not in outcome.err
    assert outcome.status == 2 or json.loads(outcome.out)["n"] == 40


def test_the_checksum_of_a_page_of_parquet_is_checked(cli, write):
    content = parquet(compression="none", write_page_checksum=True)
    changed = content.replace(np.float64(0.375).tobytes(), np.float64(0.376).tobytes(), 1)
    assert "damaged" in cli.error("report", write(changed))


@pytest.mark.parametrize("is_rule", [False, True])
@pytest.mark.parametrize(
    ("head", "piece"),
    [
        ('{"m":1,"predictions":[{"label":1,"score":0.5}', ",{}"),
        ('[{"label":1,"score":0.5}', ",{}"),
        ('{"label":1,"score":0.5}\n' * 2, "{}\n"),
        ('{"label":1,"score":0.5}\n' * 2 + '{"x":[[]', ",[]"),
        ('{"label":[1', ",1"),
    ],
    ids=["object", "array", "lines", "one line", "columns"],
)
def test_json_that_inflates_is_refused(cli, write, head, piece, is_rule):
    name = write(gzip.compress(head.encode()) + gzip.compress(piece.encode() * 350_000) * 20, "big.gz")
    arguments = ["apply", name, write(CSV), "--out", "out.csv"] if is_rule else ["report", name]
    cli.text("report", write(FILES["plain CSV"], "plain.csv"))  # So that no import is measured.
    tracemalloc.start()
    try:
        assert "inflates" in cli.error(*arguments)
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()


def test_what_is_loaded_whole_may_inflate_less_than_rows_may(cli, write):
    padding = base64.b64encode(random.Random(0).randbytes(60_000)).decode()
    line = f'{{"pad":"{padding}","x":"{" " * (12 << 20)}"}}\n'
    for text in (line, '{"label":1,"score":0.5}\n' * 2 + line):
        assert "over 100 times" in cli.error("report", write(gzip.compress(text.encode())))


def test_a_log_that_repeats_one_row_is_read(cli, write):
    assert cli.json("report", write(gzip.compress(b'{"label":1,"pred":1}\n' * 60_000)))["n"] == 60_000


@pytest.mark.parametrize(
    "arrays",
    [{"probs": np.zeros((2, 200_000), "f2")}, {"pred": [0, 1], "classes": np.arange(200_000)}],
    ids=["matrix", "names"],
)
def test_arrays_with_too_many_classes_are_refused(cli, write, arrays):
    assert "131,072" in cli.error("report", write(saved(np.savez_compressed, label=[0, 1], **arrays)))


def test_too_many_arrays_are_refused(cli):
    with zipfile.ZipFile("log.npz", "w") as archive:
        for number in range(10_001):
            archive.writestr(f"p_{number}.npy", b"")
    assert "10,000 arrays" in cli.error("report", "log.npz")
