"""The names that prediction logs usually give their columns."""

import re
from collections.abc import Collection
from functools import lru_cache

from .._base.text import fold as _fold

fold = lru_cache(1 << 18)(_fold)


def _names(text: str) -> frozenset[str]:
    return frozenset(map(fold, text.split()))


TRUE = _names(
    "y_true true true_label true_labels true_class true_y label_true truth ground_truth ground_truth_label "
    "gt gt_label actual actual_label actual_class gold gold_label y_test"
)
# These mean the truth on their own, but beside one of the above they may be the model's answer.
PROBABLY_TRUE = _names("label labels target targets y class outcome expected reference obs observed")
PERHAPS_DECISION = _names("label class")
DECISION = _names(
    "y_pred pred preds predict pred_label pred_class label_pred prediction predictions predicted "
    "predicted_label predicted_class prediction_label decision y_hat"
)
CONFIDENCE = _names(
    "confidence conf confidence_score prediction_confidence max_prob max_proba max_probability p_max "
    "top1_prob"
)
_SCORE_WORDS = (
    "y_score y_scores y_prob y_proba y_pred_proba predict_proba pred_proba pred_prob pred_probs pred_score "
    "predicted_probability prediction_score probabilities probability probas proba probs prob scores score "
    "logits logit softmax p"
)
SCORE = _names(_SCORE_WORDS)
WEIGHT = _names("sample_weight sample_weights")
PERHAPS_WEIGHT = _names("weight weights count")
TIME = _names("time timestamp ts datetime date created_at event_time")
CLASS_LISTS = _names("labels classes categories label_names class_names top_labels top_classes")
IDS = _names("id ids idx index key uuid")

REJECT_WORDS = _names("reject rejected abstain abstained")
# Classes of these names are doubted where only the truth has them, or only the decisions.
_MISSING_WORDS = _names(
    r"na n/a #n/a #na <na> nan nat none null (null) nil \n ? - missing undefined unknown unlabeled "
    "unlabelled pending tbd"
)
_UNSURE_WORDS = _names("review manual refer defer escalate unsure uncertain undecided")

USUAL = TRUE | PROBABLY_TRUE | DECISION | CONFIDENCE | SCORE | WEIGHT | TIME

_SCORE_WORD = "|".join(sorted(_SCORE_WORDS.split(), key=len, reverse=True)).replace("_", "[_ ]")
_CLASS_COLUMNS = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        rf"\.?(?:{_SCORE_WORD}|y_pred|pred|prediction|class)(?:[_ ]class)?[_ .:](.+)",
        rf"(?:{_SCORE_WORD}) ?[(\[](.+)[)\]]",
        rf"(?:{_SCORE_WORD})(\d+)",
        rf"(.+?)[_ .](?:{_SCORE_WORD})",
    )
]


def split_score_name(name: str) -> tuple[str, str] | None:
    """For a name such as `p_cat`, `P(cat)` or `cat_prob`: its glob and the class that it names."""
    for pattern in _CLASS_COLUMNS:
        if match := pattern.fullmatch(name):
            return f"{name[: match.start(1)]}*{name[match.end(1) :]}", match[1]
    return None


def match_glob(pattern: str, columns: Collection[str]) -> dict[str, str]:
    """The columns that match, each with the part that `*` stands for."""
    before, after = map(re.escape, pattern.partition("*")[::2])
    loose = (re.sub(r"\\[ .-]|_", "[ _.-]", part) for part in (before, after))
    for expression in (f"{before}(.+){after}", "(?i)" + "(.+)".join(loose)):
        matches = (re.fullmatch(expression, column, re.DOTALL) for column in columns)
        if found := {match[0]: match[1] for match in matches if match}:
            return found
    return {}


def word_spans(name: str) -> list[tuple[int, int]]:
    """Where the words of `P(targetYes)` or `prob_class1` start and end."""
    return [word.span() for word in re.finditer(r"\d+|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)]


def words(name: str) -> list[str]:
    return [name[start:end].casefold() for start, end in word_spans(name)]


def has_word(name: str, among: frozenset[str]) -> bool:
    return not among.isdisjoint(words(name))


def means_missing(label: object) -> bool:
    return isinstance(label, str) and fold(label) in _MISSING_WORDS


def means_unsure(label: object) -> bool:
    return isinstance(label, str) and has_word(label, _UNSURE_WORDS)


def suggests_truth(name: str) -> bool:
    return has_word(name, TRUE | {"obs", "observed", "real"})


def is_confidence_in(score: str, decision: str) -> bool:
    """Whether the two are one label and score pair, as `output.label` and `output.score` are."""
    stem = decision.casefold().removesuffix("label")
    return score.casefold() == f"{stem}score" and (fold(stem) in ("", "prediction") or stem.endswith("."))


def is_one_of(name: str, usual: frozenset[str]) -> bool:
    """Whether a column, or the last part of a nested one, has one of the usual names."""
    return fold(name) in usual or fold(name.rpartition(".")[2]) in usual
