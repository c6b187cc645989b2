"""Finding the scores that `--score` names, or that have a usual name."""

from collections.abc import Sequence

from .. import names
from ..cells.pairs import LABEL_KEYS
from ..errors import listed, quoted
from ..labels import Speller, label_of
from .columns import find_column
from .evidence import Evidence
from .families import Family, families
from .forms import ScoreForm
from .forms.beside import ScoresBesideLabels
from .forms.columns import ScoreColumns
from .forms.lists import ScoreLists
from .forms.one import OneScore
from .forms.pairs import ScorePairs


class ScoreFinder:
    def __init__(self, evidence: Evidence) -> None:
        self._pool, self._values, self._options = evidence.pool, evidence.values, evidence.options
        self._classes, self._has_truths = evidence.classes | evidence.truths, bool(evidence.truths)
        self._evidence = evidence
        self._speller = Speller(self._classes)

    def given(self) -> dict[str, str]:
        """Takes the columns of `--score`, each with the part that a `*` stood for."""
        given, parts = self._options.score, {}
        if len(given) == 1 and "," in given[0] and find_column(self._pool.file, given[0]) is None:
            given = given[0].split(",")
        for name in given:
            if self._pool.is_glob(name):
                parts.update(self._pool.take_glob("--score", name))
            else:
                parts[self._pool.take("--score", name) or ""] = ""
        return parts

    def of_given(self, parts: dict[str, str]) -> ScoreForm:
        if len(parts) == 1:
            return self.one_column(*next(iter(parts.items())))
        spelt = _without_common_words(list(parts))
        class_names = {column: parts[column] or spelt[column] for column in parts}
        name = " ".join(self._options.score)
        return self.columns(name, class_names, is_listed=not any(parts.values()))

    def one_column(self, name: str, class_name: str = "") -> ScoreForm:
        sample = self._values.sample[name]
        if self._values.is_packed(name) and ScorePairs.holds(sample):
            return ScorePairs(sample, self._options)
        if not (self._values.is_packed(name) and ScoreLists.holds(sample)):
            return OneScore(name, class_name, self._options)
        beside = [
            column
            for column in self._pool.judged
            if column != name and ScoresBesideLabels.are_labels(self._values, column, name, self._classes)
        ]
        if len(beside) > 1:
            raise self._pool.error(
                f"{listed(beside)} could each list the classes of {quoted(name)}: "
                "leave the others out with --ignore COL"
            )
        return (
            ScoresBesideLabels(sample, beside[0], self._options)
            if beside
            else ScoreLists(sample, self._options)
        )

    def columns(self, name: str, class_names: dict[str, str], is_listed: bool = False) -> ScoreForm:
        return ScoreColumns(name, self._pool.classes_of(class_names), self._options, is_listed)

    def usual(self) -> tuple[list[ScoreForm], list[str]]:
        """The scores and the confidences with usual names. A whole distribution wins over one number."""
        pool = self._pool
        usual = pool.with_names(names.SCORE | names.DECISION)
        found = [self.one_column(column) for column in usual if self._may_hold_scores(column)]
        objects = tuple(f"{scores.name}." for scores in found if scores.has_class_cells)
        confidences = pool.with_names(names.CONFIDENCE)
        taken = {column for scores in found for column in scores.columns} | set(confidences)
        # A list of labels may have a usual name too.
        found = [s for s in found if not any(s.name in other.columns[1:] for other in found)]
        found += self._families([c for c in pool.free if c not in taken and not c.startswith(objects)])
        found = [scores for scores in found if is_named_logits(scores) == self._options.logits] or found
        whole = [
            scores for scores in found if not isinstance(scores, OneScore)
        ] or self._named_after_classes()
        return (whole, []) if whole else (found, confidences)

    def _may_hold_scores(self, name: str) -> bool:
        """An object is scores only if it maps classes to numbers."""
        inner = self._pool.inside(name)
        has_label = any(names.is_one_of(column, frozenset(LABEL_KEYS)) for column in inner)
        is_text = not self._values.is_numeric(name) and not self._values.is_packed(name)
        if is_text and not inner and names.is_one_of(name, names.DECISION):
            return False
        return not has_label and all(map(self._values.is_numeric, inner))

    def _families(self, columns: Sequence[str]) -> list[ScoreForm]:
        sets: dict[str, dict[str, str]] = {}
        for column in columns:
            if (split := names.split_score_name(column)) and self._values.is_numeric(column):
                sets.setdefault(split[0], {})[column] = split[1]
        found = []
        for glob, members in sets.items():
            names_a_class = not self._has_truths or any(map(self._is_class, members.values()))
            if len(members) > 1 and (names_a_class or self._values.sum_to_one(members)):
                found.append(self.columns(*self._best_cut(glob, members)))
            elif not glob.lower().startswith(("class", "pred")):
                found += [
                    self.one_column(*member) for member in members.items() if member[1].lower() != "value"
                ]
        return found

    def _best_cut(self, glob: str, members: dict[str, str]) -> Family:
        """`P (churn=yes)` is for the class `yes`, if that is what the rows hold."""
        classes = self._classes or self._evidence.any_classes
        speller = Speller(classes)

        def named(parts: dict[str, str]) -> bool:
            return any(speller.find(label_of(part)) is not None for part in parts.values())

        if named(members):
            return glob, members
        cuts = families(list(members), classes, lambda columns: len(columns) == len(members))
        return cuts[0] if cuts and named(cuts[0][1]) else (glob, members)

    def _named_after_classes(self) -> list[ScoreForm]:
        values, free = self._values, self._pool.free
        named = dict.fromkeys(
            column for column in free if self._is_class(column) and values.is_numeric(column)
        )
        if named and not values.sum_to_one(named):
            # The sample may lack a rare class: take in the neighbours that hold probabilities too.
            with_neighbours = dict.fromkeys(c for c in free if c in named or values.is_share(c))
            named = with_neighbours if values.sum_to_one(with_neighbours) else named
        return [self.columns(" ".join(named), {column: column for column in named})] if len(named) > 1 else []

    def _is_class(self, name: str) -> bool:
        return self._speller.find(label_of(name)) is not None


def is_named_logits(scores: ScoreForm) -> bool:
    return "logit" in names.fold(scores.name)


def _without_common_words(columns: list[str]) -> dict[str, str]:
    """`p_cat` and `p_car` name the classes `cat` and `car`; `cat` and `car` name themselves."""
    splits = [split for split in map(names.split_score_name, columns) if split]
    if len(splits) == len(columns) and len({glob for glob, _ in splits}) == 1:
        return {column: class_name for column, (_, class_name) in zip(columns, splits, strict=True)}
    return {column: column for column in columns}
