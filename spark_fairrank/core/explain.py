"""A model's rules and its single results, in sentences."""

from decimal import Decimal
from typing import Any

from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import GroupKey, exact_text, group_name
from spark_fairrank.core.rows.screening import Fault


def rule_text(model: FittedModel, key: GroupKey, adverse: bool | None) -> str:
    return model.rule_for(key).text(model.groups[key].marks, bool(adverse))


def explain_model(model: FittedModel) -> str:
    adverse = bool(model.settings.for_audits.get("adverse"))
    lines = [f"group {group_name(key)}: {rule_text(model, key, adverse)}" for key in model.groups]
    other = {"error": "refused", "null": "null outputs"}.get(model.settings.handle_invalid)
    lines.append(f"any other group: {other or model.fallback.text((), adverse)}")
    return "\n".join(lines)


def explain_row(model: FittedModel, score: Any, group: Any, row_id: Any) -> str:
    """Why one row gets its result."""
    if score is None or (group is None and not model.settings.ignores_groups):
        raise FairRankError("To explain one row, give both its score and its group.")
    value = checks.number()("score", float(score) if isinstance(score, Decimal) else score)
    if group is None:
        return f"Score {exact_text(value)}{model.rules[0].reason(value, row_id, model.settings)}"
    key = checks.key_in(model.settings.group_cols, "group", group)
    opening = f"Score {exact_text(value)} in group {group_name(key)}"
    if key not in model.groups:
        if model.settings.handle_invalid == "error":
            cause, fix = model.refusal(Fault.GROUP)
            raise FairRankError(f"{group_name(key)!r} is {cause}. {fix}")
        if model.settings.handle_invalid == "null":
            return f"{opening} gets null outputs: the model has not seen that group."
        opening += " (not seen at fit, so treated group-blind)"
    return opening + model.rule_for(key).reason(value, row_id, model.settings)
