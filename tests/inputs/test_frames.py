"""Columns and frames of pandas, polars and Arrow: every type of column, nulls and chunks."""

import decimal
import math
import subprocess
import sys

import infometrics as im
import numpy as np
import pytest
from infometrics._inputs.arrays import as_numbers
from infometrics._inputs.label_columns import as_label_column

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))

ROWS = [[0.5, 0.25, 0.25], [0.125, 0.125, 0.75], [0.25, 0.25, 0.5]]


def chunked(values, kind=None, convert=lambda chunk: chunk):
    """Chunks that start at an offset, one of them empty."""
    whole = pa.array(values[:1] + values, kind)
    return pa.chunked_array([convert(chunk) for chunk in (whole[1:2], whole[:0], whole[2:])])


def polars_chunks(values, kind=None):
    whole = pl.Series(values[:1] + values, dtype=kind)
    return pl.concat([whole[1:2], whole[2:]], rechunk=False)


ANY_TYPE = {
    "pandas object": lambda values: pd.Series(values, dtype=object),
    "pandas nullable": lambda values: pd.Series(pd.array(values), index=range(len(values), 0, -1)),
    "pandas array": pd.array,
    "pandas index": lambda values: pd.Index(pd.array(values)),
    "pandas on Arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(chunked(values))),
    "pandas category": lambda values: pd.Series(pd.array(values), dtype="category"),
    "pandas frame": lambda values: pd.DataFrame({"y": pd.array(values)}),
    "polars": polars_chunks,
    "polars frame": lambda values: pl.DataFrame({"y": values}),
    "Arrow": lambda values: pa.array(values[:1] + values)[1:],
    "Arrow chunks": chunked,
    "Arrow dictionaries": lambda values: chunked(values, convert=lambda chunk: chunk.dictionary_encode()),
    "Arrow nulls in dictionaries": lambda values: chunked(
        values, convert=lambda chunk: chunk.dictionary_encode("encode")
    ),
    "Arrow table": lambda values: pa.table({"y": chunked(values)}),
    "Arrow scalars": lambda values: list(pa.array(values)),
}
STRINGS = {
    "pandas inferred": pd.Series,
    "pandas Python strings": lambda values: pd.Series(values, dtype="string[python]"),
    "pandas unused categories": lambda values: pd.Categorical(values, [*"zyxwvu", "b", "a"]),
    "polars categorical": lambda values: polars_chunks(values, pl.Categorical),
    "polars enum": lambda values: polars_chunks(values, pl.Enum(["z", "b", "a"])),
    "Arrow large": lambda values: chunked(values, pa.large_string()),
    "Arrow views": lambda values: chunked(values, pa.string_view()),
    "Arrow binary": lambda values: chunked(values, pa.binary()),
}
CLASSES = [("a", "b"), (False, True), (-3, 5), (2**60, 2**60 + 1)]
LABEL_CASES = [
    *(
        pytest.param(form, pair, id=f"{name} {pair[1]}")
        for name, form in ANY_TYPE.items()
        for pair in CLASSES
    ),
    *(pytest.param(form, ("a", "b"), id=name) for name, form in STRINGS.items()),
    pytest.param(lambda values: polars_chunks(values, pl.Int128), (1, 2**70), id="polars 128 bits"),
    pytest.param(lambda values: chunked(values, pa.decimal128(30)), (1, 2**70), id="Arrow decimal"),
    pytest.param(lambda values: chunked(values, pa.float32()), (1, 2), id="Arrow float"),
]


@pytest.mark.parametrize(("form", "classes"), LABEL_CASES)
def test_a_column_of_labels_gives_what_a_list_gives(form, classes):
    first, second = classes
    truth, decided = form([second, first, first, second]), form([second, None, second, second])
    matrix = im.confusion_matrix(truth, decided, reject=math.nan)
    assert (repr(matrix.labels), matrix.counts.tolist()) == (repr(classes), [[0, 1, 1], [0, 2, 0]])
    with pytest.raises(ValueError, match="y_pred: row 1 is missing"):
        im.confusion_matrix(truth, decided)
    positive = [0.5, 0.75, 0.875, 0.25]
    assert im.binary_cross_entropy(truth, positive, labels=classes, base=2) == pytest.approx(2)
    evaluator = im.Evaluator(classes, reject=math.nan)
    evaluator.update(truth, positive, y_pred=decided)
    assert evaluator.report().confusion == matrix


NUMBERS = {
    **ANY_TYPE,
    "polars decimal": lambda values: polars_chunks(values).cast(pl.Decimal(10, 3)),
    "Arrow decimal": lambda values: chunked(values).cast(pa.decimal128(10, 3)),
    "pandas decimal": lambda values: pd.Series([value and decimal.Decimal(value) for value in values]),
    "pandas sparse": lambda values: pd.Series(values).astype("Sparse[float]"),
}


@pytest.mark.parametrize("form", NUMBERS.values(), ids=NUMBERS)
def test_a_column_of_scores_or_weights(form):
    scores = form([0.5, None, 0.125])
    assert im.binary_cross_entropy(
        [1, 1, 1], scores, sample_weight=form([1.0, 0.0, 3.0]), base=2
    ) == pytest.approx(2.5)
    with pytest.raises(ValueError, match="y_score: row 1"):
        im.binary_cross_entropy([1, 1, 1], scores)
    with pytest.raises(ValueError, match="sample_weight: row 1"):
        im.confusion_matrix([1, 1, 1], [1, 1, 1], sample_weight=scores)


def by_column(rows):
    return {f"score {letter}": [row and row[index] for row in rows] for index, letter in enumerate("xyz")}


def structs(rows):
    return [row and dict(zip("xyz", row, strict=True)) for row in rows]


TABLES = {
    "pandas": lambda rows: pd.DataFrame(by_column(rows)),
    "pandas nullable": lambda rows: pd.DataFrame(by_column(rows), dtype="Float32"),
    "pandas mixed": lambda rows: pd.DataFrame(by_column(rows)).astype({"score y": "float32[pyarrow]"}),
    "pandas lists": pd.Series,
    "pandas frame of lists": lambda rows: pd.DataFrame({"scores": rows}),
    "pandas arrays": lambda rows: pa.array(rows).to_pandas(),
    "pandas Arrow lists": lambda rows: pd.Series(pd.arrays.ArrowExtensionArray(chunked(rows))),
    "polars": lambda rows: pl.DataFrame(by_column(rows)),
    "polars list": polars_chunks,
    "polars array": lambda rows: polars_chunks(rows, pl.Array(pl.Float32, 3)),
    "polars struct": lambda rows: polars_chunks(structs(rows)),
    "polars frame of lists": lambda rows: pl.DataFrame({"scores": rows}),
    "Arrow table": lambda rows: pa.table(by_column(rows)),
    "Arrow batch": lambda rows: pa.record_batch(by_column(rows)),
    "Arrow list": lambda rows: pa.array(rows[:1] + rows)[1:],
    "Arrow large list": lambda rows: chunked(rows, pa.large_list(pa.float32())),
    "Arrow fixed-size list": lambda rows: pa.array(rows[:1] + rows, pa.list_(pa.float32(), 3))[1:],
    "Arrow fixed-size chunks": lambda rows: chunked(rows, pa.list_(pa.float64(), 3)),
    "Arrow struct": lambda rows: chunked(structs(rows)),
}


@pytest.mark.parametrize("form", TABLES.values(), ids=TABLES)
def test_a_table_of_scores_gives_what_an_array_gives(form):
    table = form(ROWS)
    assert im.cross_entropy([0, 1, 0], table, base=2, reduction="none") == pytest.approx([1, 3, 2])
    assert im.cross_entropy(table, ROWS) == pytest.approx(im.entropy(ROWS))
    assert im.kl_divergence(ROWS, table) == pytest.approx(0, abs=1e-12)
    assert im.bayes_rule(1 - np.eye(3)).predict(table).tolist() == [0, 2, 2]


@pytest.mark.parametrize("form", TABLES.values(), ids=TABLES)
def test_a_null_row_of_scores_keeps_its_place(form):
    table = form([ROWS[0], None, ROWS[2]])
    terms = im.cross_entropy([0, -1, 0], table, ignore_index=-1, base=2, reduction="none")
    assert terms == pytest.approx([1, 0, 2])
    with pytest.raises(ValueError, match="y_score: row 1, column 0"):
        im.cross_entropy([0, 0, 0], table)


@pytest.mark.parametrize("form", [pd.Series, polars_chunks, chunked])
def test_lists_of_different_lengths_are_refused_even_if_they_add_up(form):
    with pytest.raises(ValueError, match="row 2 has 1 entries, but row 0 has 2"):
        im.entropy(form([[0.5, 0.5], None, [0.5], [0.5, 0.5, 0.5]]))


@pytest.mark.parametrize("form", [pd.Series, polars_chunks, chunked])
def test_lists_of_labels_and_lists_of_lists(form):
    tokens, scores = form([["a", "c"], None, ["b", "a"]]), form([ROWS[:2], ROWS[:2], ROWS[1:]])
    terms = im.cross_entropy(tokens, scores, labels=[*"abc"], ignore_index=math.nan, base=2, reduction="none")
    np.testing.assert_allclose(terms, [[1, math.log2(4 / 3)], [0, 0], [3, 2]])


@pytest.mark.parametrize("form", [pd.Series, pl.Series, pa.array, chunked])
def test_an_empty_slice_adds_nothing(form):
    evaluator = im.Evaluator(["a", "b"])
    evaluator.update(form(["a"])[:0], form([0.5])[:0])
    assert evaluator == im.Evaluator(["a", "b"])


@pytest.mark.parametrize("start", [0, 1, 8, 13])
def test_polars_strings_of_any_length_are_read_from_slices_of_chunks(start):
    words = [None, "", "a", "a\0", "früh", *("x" * length + end for length in (11, 12, 40) for end in "yz")]
    labels = [words[place] for place in np.random.default_rng(0).integers(len(words), size=200)]
    parts = [pl.Series(["unused" * 3] * start + labels[at : at + 50])[start:] for at in range(0, 200, 50)]
    column = pl.concat([*parts, pl.Series([], dtype=pl.String)], rechunk=False)
    matrix = im.confusion_matrix(labels, column, reject=math.nan, ignore_index=math.nan)
    assert matrix == im.confusion_matrix(labels, labels, reject=math.nan, ignore_index=math.nan)
    assert im.confusion_matrix(column, labels, reject=math.nan, ignore_index=math.nan) == matrix


def test_polars_strings_that_differ_in_any_one_byte_stay_apart():
    for length in range(1, 43):
        # So few rows share one place in the cache, where each is compared with the one before.
        for place in range(length):
            labels = ["x" * length, "x" * place + "y" + "x" * (length - place - 1), "x" * (length + 1)]
            labels.insert(2, labels[0])
            assert im.confusion_matrix(pl.Series(labels), labels).accuracy == 1


def test_polars_strings_that_are_rare_are_found():
    labels = ["common"] * 20_000
    labels[1], labels[2], labels[3] = "rare", None, "rarer"
    matrix = im.confusion_matrix(labels, pl.Series(labels), ignore_index=math.nan)
    assert (matrix.accuracy, matrix.counts.diagonal().tolist()) == (1, [19_997, 1, 1])


def test_chunks_whose_dictionaries_overflow_their_indices_together():
    chunks = [[f"{part}{index}" for index in range(100)] for part in "ab"]
    column = pa.chunked_array([pa.array(chunk, pa.dictionary(pa.int8(), pa.string())) for chunk in chunks])
    assert im.confusion_matrix(column, chunks[0] + chunks[1]).accuracy == 1


def test_only_the_categories_in_use_count_against_the_limit():
    categories = pd.RangeIndex(2_000_000)
    few = pd.Categorical.from_codes([1_999_999, 5], categories)
    assert im.confusion_matrix(few, few).labels == (5, 1_999_999)
    many = pd.Categorical.from_codes(np.arange(2_000_000), categories)
    with pytest.raises(ValueError, match="1048576"):
        im.confusion_matrix(many, many)


@pytest.mark.parametrize("form", [pd.Index, pd.Categorical, pl.Series, pa.array, chunked])
def test_a_column_may_list_the_labels(form):
    assert im.confusion_matrix(["a"], ["b"], labels=form(["b", "a"])).labels == ("b", "a")


def test_the_index_of_a_series_moves_no_row():
    truth, scores = pd.Series([1, 0], index=[1, 0]), pd.Series([0.5, 0.875], index=[0, 1])
    assert im.binary_cross_entropy(truth, scores, base=2, reduction="none") == pytest.approx([1, 3])


def test_what_the_docs_call_read_in_place_is():
    flat = np.linspace(0, 1, 12)
    arrow = pa.array(flat)
    lists = pa.FixedSizeListArray.from_arrays(arrow, 3)
    for column in (
        pd.Series(flat, copy=False),
        pd.DataFrame(flat.reshape(4, 3), copy=False),
        pd.arrays.FloatingArray(flat, np.zeros(12, bool)),
        pd.Series(pd.arrays.ArrowExtensionArray(arrow)),
        pl.from_arrow(arrow),
        pl.from_arrow(lists),
        pl.from_arrow(lists.cast(pa.large_list(pa.float64()))),
        pa.chunked_array([arrow[2:]]),
        lists[1:],
        pa.ListArray.from_arrays([0, 6, 12], arrow),
    ):
        assert np.shares_memory(as_numbers(column, "y_score"), flat), type(column)
    categories = pd.Categorical(["a", "b", "a"])
    assert np.shares_memory(as_label_column(categories, "y_true").numbers, categories.codes)


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        (pl.LazyFrame({"a": [1.0]}), r"\.collect\(\)"),
        (pl.DataFrame({"a": [1.0], "id": ["x"]}), "row 0, column 1 is 'x'"),
        (pd.DataFrame({"a": [1.0], "id": ["x"]}), "row 0, column 1 is 'x'"),
        (pd.DataFrame({"a": [1.0], "day": pd.to_datetime(["2020-01-01"])}), "row 0, column 1"),
        (pa.table({"a": [1.0], "id": ["0"]}), "row 0, column 1 is '0'"),
    ],
)
def test_what_holds_no_scores_is_a_type_error(scores, words):
    with pytest.raises(TypeError, match=words):
        im.entropy(scores)


def test_polars_needs_neither_pandas_nor_arrow():
    program = """
import sys, polars as pl, infometrics as im
im.cross_entropy(pl.Series(["a"]), pl.DataFrame({"a": [0.5], "b": [0.5]}))
print(sorted({"pandas", "pyarrow", "torch"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.filterwarnings("error")
def test_polars_lists_of_any_depth_are_read_without_a_warning():
    for column in pl.Series(ROWS), pl.Series(np.array(ROWS)), pl.Series([ROWS]), pl.Series(np.array([ROWS])):
        assert as_numbers(column, "y_score").tolist() == column.to_list()
