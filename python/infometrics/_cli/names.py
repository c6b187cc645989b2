"""The names that prediction logs usually give their columns."""

import re
import unicodedata


def fold(name: str) -> str:
    """A name without what people vary: case, and the marks between words."""
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFC", name)).casefold()


def _names(words: str) -> frozenset[str]:
    return frozenset(map(fold, words.split()))


TRUE = _names(
    "y_true true true_label true_labels true_class true_y label_true truth ground_truth ground_truth_label "
    "gt gt_label actual actual_label actual_class gold gold_label y_test"
)
# These mean the truth on their own, but beside one of the above they may be the model's answer.
PROBABLY_TRUE = _names("label labels target targets y class outcome expected reference")
PERHAPS_DECISION = _names("label class")
DECISION = _names(
    "y_pred pred preds pred_label pred_class label_pred prediction predictions predicted predicted_label "
    "predicted_class prediction_label decision y_hat"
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
MISSING_WORDS = frozenset({"na", "n/a", "nan", "none", "null", "<na>", "\\n", "#n/a", "?"})
IDS = _names("id ids idx index key uuid")
REJECT_WORDS = _names("reject rejected abstain abstained")

USUAL = TRUE | PROBABLY_TRUE | DECISION | CONFIDENCE | SCORE | WEIGHT | TIME

# A word of these in a name is only a hint, which the column's values must bear out.
SURE_TRUTH_HINTS = _names("true truth actual obs observed gold gt real ytrue")
TRUTH_HINTS = SURE_TRUTH_HINTS | _names("target label labels answer outcome y")
DECISION_HINTS = _names(
    "pred preds predict predicted prediction predictions ypred yhat hat decision decided guess verdict "
    "output scored forecast"
)
# These hint at the decision only beside a truth.
ANSWER_HINTS = PERHAPS_DECISION | _names("response answer result model classification action")
# These hint at another model than the one that the log is about.
RIVAL_HINTS = _names("old prev previous prior baseline other champion legacy")
SCORE_HINTS = DECISION_HINTS | _names(_SCORE_WORDS + " phat oof risk conf confidence posterior")

_SCORE_WORD = "|".join(sorted(_SCORE_WORDS.split(), key=len, reverse=True)).replace("_", "[_ ]")
_CLASS_COLUMNS = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        rf"(?:{_SCORE_WORD}|pred|prediction|class)(?:[_ ]class)?[_ .:](.+)",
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


def word_spans(name: str) -> list[tuple[int, int]]:
    """Where the words of `P(targetYes)` or `prob_class1` start and end."""
    return [word.span() for word in re.finditer(r"\d+|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)]


def has_word(name: str, words: frozenset[str]) -> bool:
    return any(name[start:end].casefold() in words for start, end in word_spans(name))


def is_one_of(name: str, usual: frozenset[str]) -> bool:
    """Whether a column, or the last part of a nested one, has one of the usual names."""
    return fold(name) in usual or fold(name.rpartition(".")[2]) in usual
