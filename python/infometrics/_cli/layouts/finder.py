"""Finding a log's layout: from the flags, and from usual names where the flags are silent."""

from collections.abc import Container, Iterable, Sequence

import numpy as np
import polars as pl

from .. import names
from ..cells.classes import labels_in
from ..cells.floats import to_floats
from ..cells.pairs import LABEL_KEYS
from ..errors import InputError, listed, quoted
from ..labels import Label, is_fraction, label_of, same_but_for_spelling
from ..options import LogOptions
from ..readers import LogFile
from .columns import Layout, find_column, match_glob
from .forms import ScoreForm
from .forms.columns import ScoreColumns
from .forms.lists import ScoreLists
from .forms.one import OneScore
from .forms.pairs import ScorePairs

# The forms that hold several scores in one column. The first that fits a column takes it.
_PACKED_FORMS = (ScorePairs, ScoreLists)


class Finder:
    """Gives the columns of one file their parts, taking each from those that are still free."""

    def __init__(self, file: LogFile, options: LogOptions) -> None:
        self._file = file
        self._options = options
        self._sample = file.sample()
        self._free = list(file.columns)
        self._error = file.error
        self._drop_ignored()

    def layout(self) -> Layout:
        options = self._options
        if options.score and options.confidence:
            raise InputError("pass --score or --confidence, not both: scores give their own confidence")
        true, pred, confidence, weight, time = (
            self._take(f"--{flag}", getattr(options, flag))
            for flag in ("true", "pred", "confidence", "weight", "time")
        )
        by = tuple(dict.fromkeys(self._named("--by", name) for name in options.by))
        scores = self._given_scores() if options.score else None

        true = true or self._usual("--true", "the true class", self._free_named(names.TRUE))
        true_is_plain = true is not None and not options.true
        likely = [c for c in self._free_named(names.PROBABLY_TRUE) if not names.is_one_of(c, names.DECISION)]
        true = true or self._usual("--true", "the true class", likely)
        if true is None:
            raise self._error("found no column of true classes: pass --true COL")
        self._truths = self._classes_in(true)
        if pred is not None and not self._holds_decisions(pred):
            raise self._error(f"column {quoted(pred)} holds scores, not decisions: pass it as --score")
        pred = pred or self._usual("--pred", "the decision", self._usual_decisions())
        weight = weight or self._usual("--weight", "the weight", self._free_named(names.WEIGHT))
        if options.every and time is None:
            time = self._usual("--time", "the time", self._free_named(names.TIME))
            if time is None:
                raise self._error("--every needs a column of times: pass --time COL")
        self._drop(by)

        if scores is None and confidence is None:
            scores, confidence = self._usual_scores()
        if pred is None and (scores is None or isinstance(scores, OneScore)):
            self._require_decision(scores, confidence, true_is_plain)
        if scores and not options.logits and "logit" in names.fold(scores.name):
            raise self._error(
                f"{quoted(scores.name)} is named like logits, which are never guessed: pass --logits if it "
                "holds them, and otherwise rename it"
            )
        return Layout(true, scores, pred, confidence, weight, time, by)

    def check_nothing_unread(self, layout: Layout, first_name: str) -> None:
        """Refuses a later file with a part that the first file's layout lacks."""
        self._drop({find_column(self._file, name) for name in layout.columns})
        true = find_column(self._file, layout.true)
        self._truths = self._classes_in(true) if true else set()
        unread: list[str] = []
        if layout.pred is None:
            unread += self._usual_decisions()
        if layout.weight is None:
            unread += self._free_named(names.WEIGHT)
        if layout.scores is None and layout.confidence is None:
            scores, confidence = self._usual_scores()
            unread += scores.columns if scores else [confidence] if confidence else []
        if unread:
            raise InputError(
                f"{self._file.name} has {listed(unread)}, which {first_name} lacks: "
                "score the files apart, or leave such columns out with --ignore COL"
            )
        if layout.pred is None and isinstance(layout.scores, OneScore):
            true_is_plain = not self._options.true and names.is_one_of(layout.true, names.TRUE)
            self._require_decision(layout.scores, None, true_is_plain)

    def _drop_ignored(self) -> None:
        for name in self._options.ignore:
            for column in match_glob(name, self._free) if "*" in name else [find_column(self._file, name)]:
                if column is not None:
                    self._drop({column, *self._inside(column)})

    def _drop(self, columns: Container[str | None]) -> None:
        self._free = [column for column in self._free if column not in columns]

    def _free_named(self, usual: frozenset[str]) -> list[str]:
        return [column for column in self._free if names.is_one_of(column, usual)]

    def _inside(self, name: str) -> list[str]:
        """The columns nested in this one."""
        return [column for column in self._file.columns if column.startswith(f"{name}.")]

    def weight_notes(self) -> list[str]:
        return [
            f"Column {quoted(column)} is not used. To weight rows by it, pass --weight."
            for column in self._free
            if names.fold(column) in names.PERHAPS_WEIGHT
        ]

    def _named(self, flag: str, name: str) -> str:
        column = find_column(self._file, name)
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

    def _usual(self, flag: str, role: str, found: list[str]) -> str | None:
        """The one of the columns with a usual name. An object gives way to its fields."""
        found = [column for column in found if set(self._inside(column)).isdisjoint(self._free)]
        if len(found) > 1:
            raise self._error(f"{listed(found)} could each be {role}: choose with {flag} COL")
        return self._take(flag, found[0]) if found else None

    def _classes_in(self, true: str) -> set[Label]:
        column = self._sample[true]
        if any(form.holds(column) for form in _PACKED_FORMS):
            raise self._error(
                f"column {quoted(true)} holds lists: the truth must be one class a row, not one-hot"
            )
        labels = labels_in(column)
        if sum(map(is_fraction, labels)) > 20:
            raise self._error(f"column {quoted(true)} holds fractions, not classes: pass another as --true")
        return labels

    def _usual_decisions(self) -> list[str]:
        return list(filter(self._holds_decisions, self._free_named(names.DECISION)))

    def _holds_decisions(self, name: str) -> bool:
        """People call a probability "prediction" too."""
        column = self._sample[name]
        if any(form.holds(column) for form in _PACKED_FORMS):
            return False
        return any(map(is_fraction, self._truths)) or not any(map(is_fraction, labels_in(column)))

    def _require_decision(
        self, scores: ScoreForm | None, confidence: str | None, true_is_plain: bool
    ) -> None:
        answers = self._free_named(frozenset({"label", "class"}))
        if answers and true_is_plain and not self._options.score:
            raise self._error(
                f"{quoted(answers[0])} may be the decision: pass it as --pred, or as --ignore if it is not"
            )
        if confidence is not None:
            # The likelier of two classes has a confidence of a half or more, whichever it is.
            may_be_score = len(self._truths) <= 2 and (to_floats(self._sample[confidence]) < 0.5).any()
            other = (
                "If it is the positive class's probability, pass it as --score"
                if may_be_score
                else "--score would take it for the positive class's probability"
            )
            raise self._error(
                f"the confidence {quoted(confidence)} needs its decision: pass --pred COL. {other}"
            )
        if scores is None:
            raise self._error(
                "found neither scores nor decisions: pass --score COL, --score 'p_*' or --pred COL"
            )

    def _given_scores(self) -> ScoreForm:
        given = self._options.score
        if len(given) == 1 and "," in given[0] and find_column(self._file, given[0]) is None:
            given = given[0].split(",")
        parts: dict[str, str] = {}
        for name in given:
            if "*" not in name or name in self._file.columns:
                parts[self._take("--score", name) or ""] = ""
            elif name.count("*") == 1 and (matches := match_glob(name, self._free)):
                parts.update(matches)
                self._drop(matches)
            else:
                raise self._error(f"--score {quoted(name)} matches no column. A glob has one *")
        if len(parts) == 1:
            return self._one_column(*parts.popitem())
        spelt = _without_common_words(list(parts))
        class_names = {column: parts[column] or spelt[column] for column in parts}
        return self._columns(" ".join(given), class_names, is_listed=not any(parts.values()))

    def _one_column(self, name: str, class_name: str = "") -> ScoreForm:
        for form in _PACKED_FORMS:
            if form.holds(self._sample[name]):
                return form(self._sample[name], self._options)
        return OneScore(name, class_name, self._options)

    def _columns(self, name: str, class_names: dict[str, str], is_listed: bool = False) -> ScoreForm:
        classes = {c: label for c, text in class_names.items() if (label := label_of(text)) is not None}
        if len(set(classes.values())) < len(class_names):
            raise self._error(f"the columns {listed(class_names)} do not each name a class of their own")
        return ScoreColumns(name, classes, self._options, is_listed)

    def _usual_scores(self) -> tuple[ScoreForm | None, str | None]:
        """The scores or else the confidence. A whole distribution wins over one number."""
        usual = self._free_named(names.SCORE | names.DECISION)
        found = [self._one_column(column) for column in usual if self._may_hold_scores(column)]
        objects = tuple(f"{scores.name}." for scores in found if scores.has_class_cells)
        confidences = self._free_named(names.CONFIDENCE)
        taken = {scores.name for scores in found} | set(confidences)
        found += self._families([c for c in self._free if c not in taken and not c.startswith(objects)])
        found = [
            scores for scores in found if ("logit" in names.fold(scores.name)) == self._options.logits
        ] or found

        whole = [scores for scores in found if not isinstance(scores, OneScore)]
        whole = whole or self._named_after_classes()
        choices = [scores.name for scores in whole] or [scores.name for scores in found] + confidences
        if len(choices) > 1:
            flags = "--score COL or --confidence COL" if confidences and not whole else "--score"
            raise self._error(f"{listed(choices)} could each hold the scores: choose with {flags}")
        return next(iter(whole or found), None), None if whole or not confidences else confidences[0]

    def _may_hold_scores(self, name: str) -> bool:
        """An object is scores only if it maps classes to numbers."""
        inner = self._inside(name)
        has_label = any(names.is_one_of(column, frozenset(LABEL_KEYS)) for column in inner)
        return not has_label and all(_is_numeric(self._sample[column]) for column in inner)

    def _families(self, columns: Sequence[str]) -> list[ScoreForm]:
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

    def _named_after_classes(self) -> list[ScoreForm]:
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
