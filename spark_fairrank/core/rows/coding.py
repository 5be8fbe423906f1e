"""Which value of a label is positive, and which value of a decision means selected."""

from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.notices import warn
from spark_fairrank.core.rows.canonical import canonical_text, parse_number
from spark_fairrank.core.settings import AuditSettings, DataSettings


def code_of(text: str | None) -> str:
    """One spelling for 1, 1.0, " 1" and TRUE. Empty for a missing value."""
    text = (text or "").strip()
    if text.lower() in ("true", "false"):
        return "1" if text.lower() == "true" else "0"
    return canonical_text(parse_number(text)) or text


def positive_label(labels: set[str], settings: DataSettings) -> str:
    holds = f"Column {settings.label_col!r} holds the labels {listing(sorted(labels))}"
    if len(labels) > 2:
        raise FairRankError(f"{holds}, but a label takes two values. Recode it to 0 and 1.")
    if settings.positive_label is None:
        if not labels <= {"0", "1"}:
            raise FairRankError(
                f"{holds}, not 0/1 or true/false. Set positiveLabel to one of them."
            )
        return "1"
    wanted = code_of(settings.positive_label)
    if labels and wanted not in labels:
        raise FairRankError(
            f"{holds}, and positiveLabel={settings.positive_label!r} is not among them."
        )
    return wanted


def decision_codes(found: set[str], labels: set[str], settings: AuditSettings) -> dict[str, float]:
    """1 for the value that means selected, and 0 for its opposite. Any other is invalid."""
    positive, chosen = code_of(settings.positive_label), code_of(settings.positive_decision)
    for selected in [chosen] if chosen else filter(None, ("1", positive)):
        # Without positiveDecision, 1 means selected only against 0, or where it is the label's.
        opposites = [{"0", "1"}] if selected in ("0", "1") else []
        if chosen or selected == positive:
            opposites += [labels | {selected}] + ([found] if chosen or len(labels) < 2 else [])
        for values in ({selected, *values} for values in opposites):
            # Stray values count as invalid only beside both codes, or a whole side could vanish.
            if len(values) <= 2 and (found <= values or (len(values) == 2 and values <= found)):
                if not chosen and positive == "0" and selected == "1":
                    warn(
                        "ambiguous_decision",
                        f"positiveLabel is {settings.positive_label!r}, but 1 in column "
                        f"{settings.decision_col!r} is read as selected. If it is coded like the "
                        "label, set positiveDecision=0; if not, set positiveDecision=1.",
                    )
                return {value: float(value == selected) for value in values}
    holds = f"Column {settings.decision_col!r} holds the decisions {listing(sorted(found))}"
    if chosen and chosen not in found:
        raise FairRankError(
            f"{holds}, and positiveDecision={settings.positive_decision!r} is not among them."
        )
    if len(found) > 2:
        raise FairRankError(
            f"{holds}, but a decision takes two values. Recode it to 0 and 1 or, if these are "
            "chances of selection, name it as probabilityCol."
        )
    raise FairRankError(f"{holds}. Set positiveDecision to the one that means selected.")
