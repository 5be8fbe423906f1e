"""A model, its summary and its single results, in sentences."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, count_of
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rules import Rule, ScoreMap, ThresholdRule
from spark_fairrank.core.screening import Fault
from spark_fairrank.core.settings import ThresholdSettings
from spark_fairrank.core.text import GroupKey, draw, group_name

_FIGURES = {
    "auc": "AUC",
    "xauc_gap": "xAUC gap",
    "prf_gap": "PRF gap",
    "loss": "loss per row",
    "tpr_gap": "TPR gap",
    "fpr_gap": "FPR gap",
    "selection_rate_gap": "selection-rate gap",
    "selection_rate": "selection rate",
    "coin_share": "share left to the coin",
}


def _number(value: float) -> str:
    """Exact, so that a reader can redo the comparison."""
    return repr(float(value)).removesuffix(".0")


def summary_text(model: FittedModel) -> str:
    summary = model.summary
    source = count_of(summary["rows"])
    if summary["sampled_rows"]:
        source = f"a sample of {summary['sampled_rows']:,} of {source}"
    how = summary["constraint"] if model.decides else f"xOrder (kept: {summary['solver']})"
    before = "one for all" if model.decides else "before"
    lines = [
        f"Fitted {how} on {source} in {len(model.groups)} groups. On the calibration data:",
        f"  {'':24}{before:>12}{'after':>10}",
    ]
    lines += [
        f"  {title:24}{summary['before'][name]:12.4f}{summary['after'][name]:10.4f}"
        for name, title in _FIGURES.items()
        if name in summary["after"]
    ]
    if summary.get("upper_bound") is not None:
        priced = getattr(model.settings, "lam", None) is not None
        lines.append(
            f"  {'AUC - lam * gap' if priced else 'AUC'} is {summary['objective']:.4f}; "
            f"no order-keeping adjustment{'' if priced else ' within this gap'} "
            f"exceeds {summary['upper_bound']:.4f}."
        )
    return "\n".join(lines)


def rule_sentences(model: FittedModel) -> dict[str, str]:
    """Each group's rule in words, by group name."""
    return {
        group_name(key): _rule_text(model.rules[record.rule], record.marks)
        for key, record in model.groups.items()
    }


def explain_model(model: FittedModel) -> str:
    lines = [f"group {name}: {text}" for name, text in rule_sentences(model).items()]
    other = {"error": "refused", "null": "null outputs"}.get(model.settings.handle_invalid)
    lines.append(f"any other group: {other or _rule_text(model.fallback, ())}")
    return "\n".join(lines)


def _rule_text(rule: Rule, marks: Sequence[float]) -> str:
    return _map_text(rule, marks) if isinstance(rule, ScoreMap) else _threshold_text(rule)


def _map_text(rule: ScoreMap, marks: Sequence[float]) -> str:
    if len(rule.scores) == 0:
        return "scores stay as they are"
    examples = np.array(sorted(marks[:: max(len(marks) // 2, 1)] or rule.scores[:1].tolist()))
    moves = ", ".join(
        f"{x:.4g} becomes {y:.4g}" for x, y in zip(examples, rule(examples), strict=True)
    )
    return f"scores keep their order and move along {count_of(len(rule.scores), 'knot')}: {moves}"


def _action(rule: ThresholdRule, step: int) -> str:
    """With enough digits to tell the step's chance from the others, and from 0% and 100%."""
    chance, percents = rule.probabilities[step], 100 * np.union1d(rule.probabilities, (0, 1))
    if chance in (0, 1):
        return "accept" if chance else "reject"
    digits = max(math.ceil(-math.log10(np.diff(percents).min() or 1e-14)), 1)
    return "accept " + f"{100 * chance:.{digits}f}".rstrip("0").rstrip(".") + "%"


def _step_text(rule: ThresholdRule, step: int) -> str:
    """The scores that meet exactly this many cuts."""
    meets, misses = ("from", "below") if rule.sign > 0 else ("up to", "above")
    words = [f"{meets} {_number(rule.cuts[step - 1])}"] if step else []
    words += [f"{misses} {_number(rule.cuts[step])}"] if step < len(rule.cuts) else []
    return " and ".join(words) or "at any score"


def _threshold_text(rule: ThresholdRule) -> str:
    steps = list(range(len(rule.probabilities)))
    ordered = dict.fromkeys([steps[-1], steps[0], *steps[1:-1]])
    phrases = [f"{_action(rule, i)} {_step_text(rule, i)}" for i in ordered]
    if len(steps) == 3:
        phrases[-1] = f"{_action(rule, 1)} in between"
    return ", ".join(phrases)


def explain_row(model: FittedModel, score: Any, group: Any, row_id: Any) -> str:
    """Why one row gets its result."""
    if score is None or group is None:
        raise FairRankError("To explain one row, give both its score and its group.")
    value = checks.number()("score", float(score) if isinstance(score, Decimal) else score)
    key = _parts("group", group, model.settings.group_cols)
    name, rule = group_name(key), model.rule_for(key)
    opening = f"Score {_number(value)} in group {name}"
    if key not in model.groups:
        if model.settings.handle_invalid == "error":
            cause, fix = model.refusal(Fault.GROUP)
            raise FairRankError(f"{name!r} is {cause}. {fix}")
        if model.settings.handle_invalid == "null":
            return f"{opening} gets null outputs: the model has not seen that group."
        opening += " (not seen at fit, so treated group-blind)"
    result = float(rule(np.array([value]))[0])
    if isinstance(rule, ScoreMap):
        return f"{opening} {_map_reason(rule, value, result)}."
    step = int(np.searchsorted(rule.pieces.edges, rule.sign * value, "right"))
    reason = f"{opening}: the rule is to {_action(rule, step)} {_step_text(rule, step)}."
    if result in (0, 1):
        return f"{reason} {'Accepted' if result else 'Rejected'}, with no coin toss."
    assert isinstance(model.settings, ThresholdSettings)
    if row_id is None:
        return f"{reason} A coin keyed on the row's id decides: give the id to see it."
    seed = model.settings.seed
    coin = draw("coin", seed, _parts("id", row_id, model.settings.id_cols))
    digits = max(4, 1 - math.floor(math.log10(abs(coin - result) or 1e-16)))
    verdict = "under {}: accepted" if coin < result else "not under {}: rejected"
    return (
        f"{reason} The coin for this id, with seed {seed}, is {coin:.{digits}f}, which is "
        f"{verdict.format(f'{result:.{digits}f}')}."
    )


def _parts(name: str, value: Any, columns: Sequence[str]) -> GroupKey:
    parts = checks.group(name, value)
    if columns and len(parts) != len(columns):
        raise FairRankError(f"{name} needs one value for each of {list(columns)}, not {value!r}.")
    return parts


def _map_reason(rule: ScoreMap, value: float, result: float) -> str:
    if len(rule.scores) == 0:
        return "stays as it is, like every score in that group"
    piece = int(np.searchsorted(rule.scores, value, "right"))
    knots = [
        f"{_number(rule.scores[i])} -> {_number(rule.fair_scores[i])}"
        for i in (piece - 1, piece)
        if 0 <= i < len(rule.scores)
    ]
    if len(knots) == 2:
        return f"becomes {_number(result)}: it lies between the knots {' and '.join(knots)}"
    return f"becomes {_number(result)}: it moves as far as the outermost knot, {knots[0]}"
