"""Which columns hold what: from the flags, and from usual names where the flags are silent."""

import enum
import re
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from .. import names
from ..cells.classes import labels_in
from ..cells.floats import as_lists, plain, to_floats
from ..cells.pairs import LABEL_KEYS, looks_like_pairs
from ..errors import InputError, listed, quoted
from ..labels import Label, is_fraction, label_of, same_but_for_spelling
from ..readers import Table


class Form(enum.Enum):
    """How a log holds its scores."""

    ONE = "one number"
    COLUMNS = "a column for each class"
    LIST = "a list"
    PAIRS = "label and score pairs"


@dataclass(frozen=True)
class Scores:
    form: Form
    name: str  # As it would be passed to --score.
    columns: tuple[str, ...]
    classes: tuple[Label, ...] = ()  # Those that the column names spell.
    width: int = 0  # Of a list.
    is_listed: bool = False  # The user named the columns one by one, and so chose their order.


@dataclass(frozen=True)
class Layout:
    true: str
    scores: Scores | None = None
    pred: str | None = None
    confidence: str | None = None
    weight: str | None = None
    time: str | None = None
    by: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        scores = self.scores.columns if self.scores else ()
        every = [self.true, *scores, self.pred, self.confidence, self.weight, self.time, *self.by]
        return list(dict.fromkeys(name for name in every if name is not None))


def find_column(table: Table, name: str) -> str | None:
    """The column of that name, or the only one that differs from it by case or word marks alone."""
    if name in table.columns:
        return name
    alike = [column for column in table.columns if names.fold(column) == names.fold(name)]
    return alike[0] if len(alike) == 1 else None


def match_glob(pattern: str, columns: Iterable[str]) -> dict[str, str]:
    """The columns that match, each with the part that `*` stands for."""
    before, _, after = pattern.partition("*")
    columns = list(columns)
    exact = f"{re.escape(before)}(.+){re.escape(after)}"
    loose = "(?i)" + re.sub(r"\\[ .-]|_", "[ _.-]", f"{re.escape(before)}\0{re.escape(after)}").replace(
        "\0", "(.+)"
    )
    for expression in (exact, loose):
        matches = (re.fullmatch(expression, column, re.DOTALL) for column in columns)
        if found := {match[0]: match[1] for match in matches if match}:
            return found
    return {}


def find_layout(table: Table, options: Namespace) -> Layout:
    return _Finder(table, options).layout()


def check_nothing_unread(table: Table, layout: Layout, options: Namespace, first_name: str) -> list[str]:
    """Refuses a later file with a part that the first file's layout lacks. Returns notes on its columns."""
    read = {find_column(table, name) for name in layout.columns}
    if read.issuperset(table.columns):
        return []
    return _Finder(table, options).check_nothing_unread(layout, first_name)


class _Finder:
    def __init__(self, table: Table, options: Namespace) -> None:
        self._table = table
        self._options = options
        self._sample = table.sample()
        self._free = list(table.columns)

    def layout(self) -> Layout:
        options = self._options
        if options.score and options.confidence:
            raise InputError("pass --score or --confidence, not both: scores give their own confidence")
        self._drop_ignored()
        true, pred, confidence, weight, time = (
            self._take(f"--{flag}", getattr(options, flag))
            for flag in ("true", "pred", "confidence", "weight", "time")
        )
        by = tuple(dict.fromkeys(self._named("--by", name) for name in options.by))
        scores = self._given_scores() if options.score else None

        true = true or self._usual("--true", "the true class", names.TRUE)
        true_is_plain = true is not None and not options.true
        not_answers = [column for column in self._free if not names.is_one_of(column, names.DECISION)]
        true = true or self._usual("--true", "the true class", names.PROBABLY_TRUE, among=not_answers)
        if true is None:
            raise self._error("found no column of true classes: pass --true COL")
        self._truths = self._classes_in(true)
        if pred is not None and not self._holds_decisions(pred):
            raise self._error(f"column {quoted(pred)} holds scores, not decisions: pass it as --score")
        pred = pred or self._usual(
            "--pred", "the decision", names.DECISION, among=filter(self._may_be_pred, self._free)
        )
        weight = weight or self._usual("--weight", "the weight", names.WEIGHT)
        if options.every and time is None:
            time = self._usual("--time", "the time", names.TIME)
            if time is None:
                raise self._error("--every needs a column of times: pass --time COL")
        self._free = [column for column in self._free if column not in by]

        if scores is None and confidence is None:
            scores, confidence = self._usual_scores()
        if pred is None and (scores is None or scores.form is Form.ONE):
            self._require_decision(scores, confidence, true_is_plain)
        if scores and not options.logits and "logit" in names.fold(scores.name):
            raise self._error(
                f"{quoted(scores.name)} is named like logits, which are never guessed: pass --logits"
            )
        notes = self._weight_notes() if weight is None else []
        return Layout(true, scores, pred, confidence, weight, time, by, notes)

    def check_nothing_unread(self, layout: Layout, first_name: str) -> list[str]:
        self._drop_ignored()
        read = {find_column(self._table, name) for name in layout.columns}
        self._free = [column for column in self._free if column not in read]
        true = find_column(self._table, layout.true)
        self._truths = self._classes_in(true) if true else set()
        unread: list[str] = []
        if layout.pred is None:
            unread += filter(self._may_be_pred, self._free)
        if layout.weight is None:
            unread += [column for column in self._free if names.is_one_of(column, names.WEIGHT)]
        if layout.scores is None and layout.confidence is None:
            scores, confidence = self._usual_scores()
            unread += scores.columns if scores else [confidence] if confidence else []
        if unread:
            raise InputError(
                f"{self._table.source.name} has {listed(unread)}, which {first_name} lacks: "
                "score the files apart, or leave such columns out with --ignore COL"
            )
        if layout.pred is None and layout.scores and layout.scores.form is Form.ONE:
            true_is_plain = not self._options.true and names.is_one_of(layout.true, names.TRUE)
            self._require_decision(layout.scores, None, true_is_plain)
        return self._weight_notes() if layout.weight is None else []

    def _drop_ignored(self) -> None:
        for name in self._options.ignore:
            for column in match_glob(name, self._free) if "*" in name else [find_column(self._table, name)]:
                self._free = [
                    free
                    for free in self._free
                    if column is None or (free != column and not free.startswith(f"{column}."))
                ]

    def _weight_notes(self) -> list[str]:
        return [
            f"Column {quoted(column)} is not used. To weight rows by it, pass --weight."
            for column in self._free
            if names.fold(column) in names.PERHAPS_WEIGHT
        ]

    def _error(self, message: str) -> InputError:
        return InputError(
            f"{self._table.source.name}: {message}. Its columns are {listed(self._table.columns, 40)}"
        )

    def _named(self, flag: str, name: str) -> str:
        column = find_column(self._table, name)
        if column is None:
            raise self._error(f"{flag} names {quoted(name)}, and there is no such column")
        return column

    def _take(self, flag: str, name: str | None) -> str | None:
        if name is None:
            return None
        column = self._named(flag, name)
        if column not in self._free:
            raise self._error(f"{flag} names {quoted(column)}, which is named twice")
        self._free.remove(column)
        return column

    def _usual(
        self, flag: str, role: str, usual: frozenset[str], among: Iterable[str] | None = None
    ) -> str | None:
        found = [
            column for column in (self._free if among is None else among) if names.is_one_of(column, usual)
        ]
        found = [
            column for column in found if not any(other.startswith(f"{column}.") for other in self._free)
        ]
        if len(found) > 1:
            raise self._error(f"{listed(found)} could each be {role}: choose with {flag} COL")
        return self._take(flag, found[0]) if found else None

    def _classes_in(self, true: str) -> set[Label]:
        column = self._sample[true]
        if _is_list(column) or looks_like_pairs(column):
            raise self._error(
                f"column {quoted(true)} holds lists: the truth must be one class a row, not one-hot"
            )
        labels = labels_in(column)
        if sum(map(is_fraction, labels)) > 20:
            raise self._error(f"column {quoted(true)} holds fractions, not classes: pass another as --true")
        return labels

    def _may_be_pred(self, name: str) -> bool:
        return names.is_one_of(name, names.DECISION) and self._holds_decisions(name)

    def _holds_decisions(self, name: str) -> bool:
        """People call a probability "prediction" too."""
        column = self._sample[name]
        if _is_list(column) or looks_like_pairs(column):
            return False
        return any(map(is_fraction, self._truths)) or not any(map(is_fraction, labels_in(column)))

    def _require_decision(self, scores: Scores | None, confidence: str | None, true_is_plain: bool) -> None:
        answers = [column for column in self._free if names.is_one_of(column, frozenset({"label", "class"}))]
        if answers and true_is_plain and not self._options.score:
            raise self._error(
                f"{quoted(answers[0])} may be the decision: pass it as --pred, or as --ignore if it is not"
            )
        if confidence is not None:
            raise self._error(
                f"the confidence {quoted(confidence)} needs its decision: pass --pred COL. "
                "If it is the positive class's probability, pass it as --score"
            )
        if scores is None:
            raise self._error(
                "found neither scores nor decisions: pass --score COL, --score 'p_*' or --pred COL"
            )

    def _given_scores(self) -> Scores:
        given: list[str] = self._options.score
        if len(given) == 1 and "," in given[0] and find_column(self._table, given[0]) is None:
            given = given[0].split(",")
        parts: dict[str, str] = {}
        for name in given:
            if "*" not in name or name in self._table.columns:
                parts[self._take("--score", name) or ""] = ""
            elif name.count("*") == 1 and (matches := match_glob(name, self._free)):
                parts.update(matches)
                self._free = [column for column in self._free if column not in matches]
            else:
                raise self._error(f"--score {quoted(name)} matches no column. A glob has one *")
        if len(parts) == 1:
            return self._one_column(*parts.popitem())
        spelt = _without_common_words(list(parts))
        scores = self._columns(" ".join(given), {column: parts[column] or spelt[column] for column in parts})
        return replace(scores, is_listed=not any(parts.values()))

    def _one_column(self, name: str, class_name: str = "") -> Scores:
        column = self._sample[name]
        if looks_like_pairs(column):
            return Scores(Form.PAIRS, name, (name,))
        if _is_list(column):
            return Scores(
                Form.LIST,
                name,
                (name,),
                width=max(as_lists(column).list.len().drop_nulls().mode(), default=0),
            )
        label = label_of(class_name or (names.split_score_name(name) or ("", name))[1])
        return Scores(Form.ONE, name, (name,), () if label is None else (label,))

    def _columns(self, name: str, class_names: dict[str, str]) -> Scores:
        classes = [label_of(class_name) for class_name in class_names.values()]
        if None in classes or len(set(classes)) < len(classes):
            raise self._error(f"the columns {listed(class_names)} do not each name a class of their own")
        return Scores(Form.COLUMNS, name, tuple(class_names), tuple(c for c in classes if c is not None))

    def _usual_scores(self) -> tuple[Scores | None, str | None]:
        """The scores or else the confidence. A whole distribution wins over one number."""
        found = [
            self._one_column(column)
            for column in self._free
            if names.is_one_of(column, names.SCORE | names.DECISION) and self._may_hold_scores(column)
        ]
        objects = tuple(f"{scores.name}." for scores in found if scores.form is Form.PAIRS)
        confidences = [column for column in self._free if names.is_one_of(column, names.CONFIDENCE)]
        taken = {scores.name for scores in found} | set(confidences)
        found += self._families([c for c in self._free if c not in taken and not c.startswith(objects)])
        found = [
            scores for scores in found if ("logit" in names.fold(scores.name)) == self._options.logits
        ] or found

        whole = [scores for scores in found if scores.form is not Form.ONE]
        whole = whole or self._named_after_classes()
        choices = [scores.name for scores in whole] or [scores.name for scores in found] + confidences
        if len(choices) > 1:
            flags = "--score COL or --confidence COL" if confidences and not whole else "--score"
            raise self._error(f"{listed(choices)} could each hold the scores: choose with {flags}")
        return next(iter(whole or found), None), None if whole or not confidences else confidences[0]

    def _may_hold_scores(self, name: str) -> bool:
        """An object is scores only if it maps classes to numbers."""
        inner = [column for column in self._table.columns if column.startswith(f"{name}.")]
        has_label = any(names.is_one_of(column, frozenset(LABEL_KEYS)) for column in inner)
        return not has_label and all(_is_numeric(self._sample[column]) for column in inner)

    def _families(self, columns: Sequence[str]) -> list[Scores]:
        families: dict[str, dict[str, str]] = {}
        for column in columns:
            if (split := names.split_score_name(column)) and _is_numeric(self._sample[column]):
                families.setdefault(split[0], {})[column] = split[1]
        found = []
        for glob, members in families.items():
            names_a_class = any(self._is_class(class_name) for class_name in members.values())
            if len(members) > 1 and (names_a_class or not self._truths or _sum_to_one(self._sample, members)):
                found.append(self._columns(glob, members))
            elif not glob.lower().startswith(("class", "pred")):
                found += [
                    self._one_column(*member) for member in members.items() if member[1].lower() != "value"
                ]
        return found

    def _named_after_classes(self) -> list[Scores]:
        numeric = [column for column in self._free if _is_numeric(self._sample[column])]
        named = [column for column in numeric if self._is_class(column)]
        # The sample may lack a rare class: take in the neighbours that hold probabilities too.
        with_neighbours = [column for column in numeric if column in named or _is_share(self._sample[column])]
        if named and not _sum_to_one(self._sample, named) and _sum_to_one(self._sample, with_neighbours):
            named = with_neighbours
        return (
            [self._columns(" ".join(named), {column: column for column in named})] if len(named) > 1 else []
        )

    def _is_class(self, name: str) -> bool:
        label = label_of(name)
        return label is not None and same_but_for_spelling(label, self._truths) is not None


def _is_list(column: pl.Series) -> bool:
    column = plain(column)
    if column.dtype != pl.String:
        return isinstance(column.dtype, pl.List)
    # An interval such as `(0, 10]` is a class.
    return column.str.contains(r"^\s*(\[\[?\s*\"?(np\.|[-+.\d])[^\]]*\]\]?|\(\s*[-+.\d][^)]*,.*\))\s*$").any()


def _is_numeric(column: pl.Series) -> bool:
    return not np.isnan(to_floats(column)).all() or column.null_count() == len(column)


def _is_share(column: pl.Series) -> bool:
    values = to_floats(column)
    return not ((values < 0) | (values > 1)).any() and bool(((values > 0) & (values < 1)).any())


def _sum_to_one(sample: pl.DataFrame, columns: Iterable[str]) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.sum([to_floats(sample[column]) for column in columns], axis=0)
    return bool(2 * np.count_nonzero(np.abs(sums - 1) < 0.01) > len(sums))


def _without_common_words(columns: list[str]) -> dict[str, str]:
    """`p_cat` and `p_car` name the classes `cat` and `car`; `cat` and `car` name themselves."""
    splits = [split for split in map(names.split_score_name, columns) if split]
    if len(splits) == len(columns) and len({glob for glob, _ in splits}) == 1:
        return {column: class_name for column, (_, class_name) in zip(columns, splits, strict=True)}
    return {column: column for column in columns}
