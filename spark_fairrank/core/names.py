"""What to say of a name that is none of ours: of a setting, a flag, a figure or a constraint.

Names that look alike often mean different things, as ``fpr_gap`` and ``fnr_gap`` do. So a name is
read word by word, and only a word that means nothing is taken for a slip of the finger.
"""

import re
from collections.abc import Collection, Iterable

from spark_fairrank.core.errors import listing

# The settings of each public call, which their declarations fill in.
SETTINGS_OF: dict[str, Collection[str]] = {}

_OTHER_WORDS = {
    "tpr": "true_positive_rate recall sensitivity hit_rate detection_rate",
    "fpr": "false_positive_rate fall_out",
    "fnr": "false_negative_rate miss_rate",
    "tnr": "true_negative_rate specificity",
    "precision": "positive_predictive_value ppv",
    "npv": "negative_predictive_value",
    "fdr": "false_discovery_rate",
    "for": "false_omission_rate",
    "auc": "roc_auc auroc",
    "selection_rate": "approval_rate acceptance_rate",
    "equalized": "equalised",
    "postgres": "postgresql",
    "gap": "difference diff",
    "col": "column",
    "min": "minimum",
    "max": "maximum",
}
# Our names for what the field, or another library, calls otherwise. A figure comes first.
_OTHER_NAMES = {
    "precision_gap": "predictive_parity predictive_parity_gap predictive_rate_parity "
    "precision_parity fdr_gap fdr_parity outcome_test",
    "precision_ratio": "predictive_parity_ratio",
    "npv_gap": "npv_parity for_gap for_parity",
    "error_rate_gap": "accuracy_gap accuracy_parity accuracy_score_gap overall_accuracy_equality",
    "tpr_gap equal_opportunity": "equal_opportunity equal_opportunity_gap equality_of_opportunity "
    "tpr_gap tpr_parity fnr_gap fnr_parity",
    "tpr_ratio": "equal_opportunity_ratio",
    "fpr_gap predictive_equality": "predictive_equality predictive_equality_gap fpr_gap fpr_parity "
    "tnr_gap tnr_parity",
    "equalized_odds_gap equalized_odds": "equalized_odds equalized_odds_gap equal_odds separation",
    "selection_rate_gap demographic_parity": "demographic_parity demographic_parity_gap "
    "statistical_parity statistical_parity_gap selection_rate_gap selection_rate_parity",
    "impact_ratio min_impact_ratio": "disparate_impact disparate_impact_ratio four_fifths air "
    "adverse_impact adverse_impact_ratio demographic_parity_ratio selection_rate_ratio",
    "lowest_tpr min_tpr": "min_tpr lowest_tpr worst_tpr tpr_min",
    "lowest_precision": "min_precision worst_precision",
    "highest_fpr": "max_fpr worst_fpr",
    "group_cols": "sensitive_feature sensitive_col protected_attribute protected_col",
    "reference_group": "privileged_group",
    "label_col": "y_true target target_col",
    "decision_col": "y_pred",
    "score_col": "y_score",
    "weight_col": "sample_weight",
    "positive_label": "pos_label favorable_label",
    "seed": "random_state",
    "tolerance": "tol eps epsilon",
}
# Other figures' acronyms, which are no slips even where they are not offered.
_ACRONYMS = ("prf", "xauc", "ks", "ndcg", "pauc")
_OURS = {other: ours.split() for ours, others in _OTHER_NAMES.items() for other in others.split()}
# In a word this short, one other letter makes another criterion.
_SHORT = 3
_MOST_OFFERED = 4


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).casefold()
    joined = "_".join(re.findall(r"[^\W_]+", spaced))
    for ours, others in _OTHER_WORDS.items():
        joined = re.sub(rf"(?<![^_])({others.replace(' ', '|')})s?(?![^_])", ours, joined)
    return [word if len(word) <= 2 else word.removesuffix("s") for word in joined.split("_")]


def _key(name: str) -> str:
    return "".join(_words(name))


def _respelt(word: str, vocabulary: Collection[str]) -> str:
    if word in vocabulary:
        return word
    near = [own for own in vocabulary if sorted(own) == sorted(word)]
    near = near or [own for own in vocabulary if _differ_by_a_letter(own, word)]
    return near[0] if len(near) == 1 else word


def _differ_by_a_letter(first: str, second: str) -> bool:
    def without(word: str, at: int) -> str:
        return word[:at] + word[at + 1 :]

    shorter, longer = sorted((first, second), key=len)
    slips = (without(longer, at) in (shorter, without(shorter, at)) for at in range(len(longer)))
    return len(longer) > _SHORT and any(slips)


def advice_on(name: str, known: Iterable[str]) -> str:
    """Return a sentence with what the name is called here or, failing that, the known names."""
    options = {_key(option): option for option in known}
    everywhere = {setting for own in SETTINGS_OF.values() for setting in own}
    named = (*options.values(), *everywhere, *_OURS, *_OTHER_WORDS, *_OTHER_NAMES, *_ACRONYMS)
    vocabulary = {word for own in named for word in _words(own)}
    words = [_respelt(word, vocabulary) for word in _words(name)]
    key, choose = "".join(words), f"Choose from {listing(options.values(), most=40)}."
    ours = next((own for other, own in _OURS.items() if _key(other) == key), [])
    tries = (_key(name), key, *map(_key, ours), f"{key}col")
    if found := [options[own] for own in tries if own in options]:
        return f"Did you mean {found[0]!r}?"
    if ours:
        return f"This library calls that {ours[0]!r}, which is not offered here. {choose}"
    calls = [call for call, own in SETTINGS_OF.items() if key in map(_key, own)]
    if calls and len(options.keys() & map(_key, everywhere)) > len(options) / 4:
        return f"It is a setting of {_either(calls, 'and')}, and has no meaning here."
    longer = [own for own in options.values() if {*words} <= {*_words(own)}]
    if 0 < len(longer) <= _MOST_OFFERED:
        return f"Did you mean {_either(list(map(repr, longer)), 'or')}?"
    return choose


def _either(names: list[str], word: str) -> str:
    return f" {word} ".join(filter(None, (", ".join(names[:-1]), names[-1])))
