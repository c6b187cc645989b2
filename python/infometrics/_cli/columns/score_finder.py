"""Finding the scores that `--score` names, or that have a usual name."""

from collections.abc import Collection, Iterator

from .. import names
from ..cells.pairs import LABEL_KEYS, looks_like_pairs
from ..errors import quoted
from ..labels import Label, Spellings, label_of
from ..options import flag
from .families import Family, families, names_classes
from .forms import ScoreForm
from .forms.columns import ScoreColumns
from .forms.lists import ScoreLists
from .forms.one import OneScore
from .forms.pairs import ScorePairs, are_sorted, lists_labels
from .pool import Pool


def given_scores(pool: Pool) -> ScoreForm | None:
    given, parts = pool.options.score, dict[str, str]()
    if len(given) == 1 and "," in given[0] and pool.file.find(given[0]) is None:
        given = given[0].split(",")
    for name in given:
        if pool.is_glob(name):
            parts |= pool.take_glob("--score", name)
        else:
            # Advice may be pasted after an earlier --score, so a column's last place counts.
            if parts.pop(column := pool.named("--score", name), None) is None:
                pool.take("--score", column)
            parts[column] = ""
    if len(parts) < 2:
        return _in_one_column(pool, *parts.popitem()) if parts else None
    first, second, *others = parts
    if not others and pool.values.is_packed(first):
        return ScorePairs(first, second, pool.options)
    spelt = _without_common_words(list(parts))
    classes = pool.classes_of({column: parts[column] or spelt[column] for column in parts})
    return ScoreColumns(
        " ".join(pool.options.score), classes, pool.options, is_listed=not any(parts.values())
    )


def usual_scores(pool: Pool, classes: set[Label], answers: frozenset[str]) -> list[ScoreForm]:
    """Every form with a usual name, or one of the `answers`. A whole distribution wins over one number."""
    values, logits, classes = pool.values, pool.options.logits, classes or _classes_of_any_column(pool)
    usual = [name for name in pool.with_names(names.SCORE | answers) if _may_hold_scores(pool, name, answers)]
    found = [_in_one_column(pool, name) for name in usual]
    objects = tuple(f"{form.name}." for form in found if isinstance(form, ScorePairs))
    taken = {*usual, *pool.with_names(names.CONFIDENCE)}
    sets: dict[str, dict[str, str]] = {}
    for column in pool.free:
        split = None if column in taken or column.startswith(objects) else names.split_score_name(column)
        if split and (values.is_numeric(column) or values.holds_several_scores(column)):
            sets.setdefault(split[0], {})[column] = split[1]
    for glob, parts in sets.items():
        if _is_one_for_each_class(pool, (glob, parts), classes):
            found.append(_in_columns(pool, *_best_cut((glob, parts), classes)))
        elif not glob.lower().startswith(("class", "pred", "y_pred")):
            found += [_in_one_column(pool, *part) for part in parts.items() if part[1].lower() != "value"]
    found = [form for form in found if is_named_logits(form.name) == logits] or found
    whole = [form for form in found if not isinstance(form, OneScore)]
    return whole or list(_named_after_classes(pool, classes)) or found


def distributions(pool: Pool, classes: set[Label]) -> Iterator[Family]:
    """The sets of unused columns that add up to 1. A class that is never likely has a column of zeros."""
    values = pool.values
    fractions = dict.fromkeys(filter(values.has_fractions, pool.free))
    columns = [
        name for name in pool.free if name in fractions or (fractions and not values.numbers(name).any())
    ]
    return families(columns, classes, values.sum_to_one)


def possible_logits(pool: Pool, classes: set[Label]) -> Iterator[Family]:
    """The sets of unused columns with some negative values, and one for each class or its number."""
    values, numbers = pool.values, list(map(str, range(len(classes))))

    def is_signed(columns: Collection[str]) -> bool:
        return len(columns) >= len(classes) and any((values.numbers(name) < 0).any() for name in columns)

    for glob, parts in families(list(filter(values.has_fractions, pool.free)), classes, is_signed):
        if names_classes(parts.values(), classes) or list(parts.values()) == numbers:
            yield glob, parts


def is_named_logits(name: str) -> bool:
    return "logit" in names.fold(name)


def _classes_of_any_column(pool: Pool) -> set[Label]:
    """Where no part has shown the classes, the values in any column that name a set that adds up to 1."""
    held = (set(pool.values.counts(name)) for name in pool.unused if not pool.values.has_fractions(name))
    words: set[Label] = {label for labels in held for label in labels if isinstance(label, str)}
    find = Spellings(words).find
    found = ({find(label_of(part)) for part in parts.values()} for _, parts in distributions(pool, words))
    return next((words & labels for labels in found if None not in labels), set()) if words else set()


def _named_after_classes(pool: Pool, classes: set[Label]) -> Iterator[ScoreForm]:
    values, spellings = pool.values, Spellings(classes)
    bare = {c: c for c in pool.free if spellings.find(label_of(c)) is not None and values.is_numeric(c)}
    if bare and not values.sum_to_one(bare):
        # The first rows may lack a rare class: take in the neighbours that hold probabilities too.
        with_neighbours = {c: c for c in pool.free if c in bare or values.is_share(c)}
        bare = with_neighbours if values.sum_to_one(with_neighbours) else bare
    if len(bare) > 1 and any(map(values.has_fractions, bare)):
        yield _in_columns(pool, " ".join(bare), bare)
        return
    for glob, parts in distributions(pool, classes) if classes else ():
        if names_classes(parts.values(), classes) and not names.has_word(glob, names.TRUE | {"label"}):
            yield _in_columns(pool, glob, parts)


def _is_one_for_each_class(pool: Pool, family: Family, classes: set[Label]) -> bool:
    """Not scores of their own, such as `credit_score` and `risk_score`."""
    glob, parts = family
    if len(parts) < 2 or any(map(pool.values.is_packed, parts)):
        return False
    spellings = Spellings(classes)
    named = sum(spellings.find(label_of(part)) is not None for part in parts.values())
    if named > 1 or names_classes(parts.values(), classes) or pool.values.sum_to_one(parts):
        return True
    are_numbered = not classes and all(map(str.isdigit, parts.values()))
    return is_named_logits(glob) or pool.options.logits or are_numbered


def _best_cut(family: Family, classes: set[Label]) -> Family:
    """`P (churn=yes)` is for the class `yes`, if that is what the rows hold."""
    members = family[1]
    if names_classes(members.values(), classes):
        return family
    cuts = families(list(members), classes, lambda columns: len(columns) == len(members))
    return next((cut for cut in cuts if names_classes(cut[1].values(), classes)), family)


def _may_hold_scores(pool: Pool, name: str, answers: frozenset[str]) -> bool:
    """An object is scores only if it maps classes to numbers."""
    values, inner = pool.values, pool.inside(name)
    if not inner:
        return values.is_numeric(name) or values.is_packed(name) or not names.is_one_of(name, answers)
    has_label = any(names.is_one_of(column, frozenset(LABEL_KEYS)) for column in inner)
    return not has_label and all(map(values.is_numeric, inner))


def _in_columns(pool: Pool, name: str, parts: dict[str, str]) -> ScoreForm:
    return ScoreColumns(name, pool.classes_of(parts), pool.options, is_listed=False)


def _in_one_column(pool: Pool, name: str, class_name: str = "") -> ScoreForm:
    values, options, column = pool.values, pool.options, pool.values.sample[name]
    if not values.holds_several_scores(name):
        return OneScore(name, class_name, options)
    if looks_like_pairs(column):
        return ScorePairs(name, None, options)
    beside = [other for other in pool.unused if lists_labels(values, other, name)]
    if not beside:
        return ScoreLists(column, options)
    # Beside scores that are not sorted, lists that vary may be the classes ranked by those scores.
    is_parallel = are_sorted(column) or values.sample[beside[0]].n_unique() == 1
    if len(beside) == 1 and is_parallel and names.is_one_of(beside[0], names.CLASS_LISTS):
        return ScorePairs(name, beside[0], options)
    offers = " or ".join(flag("score", name, other) for other in beside)
    raise pool.error(
        f"{quoted(beside[0])} may list the classes of {quoted(name)}, item for item. "
        f"Pass {offers} if so, or {flag('ignore', *beside)} if not"
    )


def _without_common_words(columns: Collection[str]) -> dict[str, str]:
    """`p_cat` and `p_car` name the classes `cat` and `car`; `cat` and `car` name themselves."""
    splits = [split for split in map(names.split_score_name, columns) if split]
    if len(splits) == len(columns) and len({glob for glob, _ in splits}) == 1:
        return {column: class_name for column, (_, class_name) in zip(columns, splits, strict=True)}
    return {column: column for column in columns}
