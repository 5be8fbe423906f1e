"""Which value of a label is positive, and which value of a decision means selected."""

from collections.abc import Mapping

from spark_fairrank.core.errors import FairRankError, count_of, listing
from spark_fairrank.core.limits import MAX_DECISIONS
from spark_fairrank.core.notices import Check
from spark_fairrank.core.rows.canonical import canonical_text, parse_number
from spark_fairrank.core.rows.lookalikes import misspelt
from spark_fairrank.core.scores.table import NEGATIVE, POSITIVE
from spark_fairrank.core.settings import AuditSettings, DataSettings, FitSettings

GRADES_ON_ONE_SIDE = Check(
    "grades_on_one_side",
    "warning",
    "Every label reaches `positiveFrom`, or none does. A fit that needs both kinds is an error.",
    "Change `positiveFrom`.",
)
AMBIGUOUS_DECISION = Check(
    "ambiguous_decision",
    "refusal",
    "The positive label is 0, and the decisions are 0 and 1, so either could mean selected.",
    "Set `positiveDecision`.",
)
ABSENT_DECISION = Check(
    "absent_decision",
    "refusal",
    "A value that `positiveDecision` lists never occurs, and one that looks like it does. Where "
    "none looks like it, this is a warning.",
    "Spell it as the column does.",
)
NOT_SELECTED = Check(
    "not_selected",
    "note",
    "It counts the decisions that a list in `positiveDecision` leaves as not selected.",
    in_gates=True,
)


def code_of(text: str | None) -> str:
    """One spelling for 1, 1.0, " 1" and TRUE. Empty for a missing value."""
    text = (text or "").strip()
    if text.lower() in ("true", "false"):
        return "1" if text.lower() == "true" else "0"
    return canonical_text(parse_number(text)) or text


def positive_label(labels: set[str], settings: DataSettings) -> str:
    """With ``positiveFrom``, the labels come coded as 0 and 1."""
    if settings.positive_from is not None and len(labels) == 1:
        _about_one_side("1" in labels, settings)
    holds = f"Column {settings.label_col!r} holds the labels {listing(sorted(labels))}"
    graded = "If they are grades or ratings, set positiveFrom to the lowest that is positive."
    if len(labels) > 2:
        raise FairRankError(
            f"{holds}, but a label takes two values. Recode it to 0 and 1. {graded}"
        )
    if settings.positive_label is None:
        if not labels <= {"0", "1"}:
            raise FairRankError(
                f"{holds}, not 0/1 or true/false. Set positiveLabel to one of them. {graded}"
            )
        return "1"
    wanted = code_of(settings.positive_label)
    if labels and wanted not in labels:
        raise FairRankError(
            f"{holds}, and positiveLabel={settings.positive_label!r} is not among them."
        )
    return wanted


def _about_one_side(positive: bool, settings: DataSettings) -> None:
    text = (
        f"{'Every' if positive else 'No'} label in column {settings.label_col!r} reaches "
        f"positiveFrom={settings.positive_from:g}, so there are no "
        f"{'negatives' if positive else 'positives'}. {'Raise' if positive else 'Lower'} it."
    )
    lacking = NEGATIVE if positive else POSITIVE
    if isinstance(settings, FitSettings) and lacking in settings.needed_labels:
        raise FairRankError(text)
    GRADES_ON_ONE_SIDE.announce(text)


def decision_codes(
    rows: Mapping[str, int], labels: set[str], settings: AuditSettings
) -> dict[str, float]:
    """Map each valid decision to 1 if it means selected, and else to 0.

    ``rows`` counts the rows of each value that occurs.
    """
    given, found = settings.positive_decision, set(rows)
    # A flag cannot tell a list from one value with a comma in it, but the rows can.
    if isinstance(given, str) and "," in given and code_of(given) not in found:
        given = tuple(filter(None, given.split(",")))
    if isinstance(given, tuple):
        return _listed_decisions(rows, list(map(code_of, given)), settings)
    positive, chosen = code_of(settings.positive_label), code_of(given)
    for selected in [chosen] if chosen else filter(None, ("1", positive)):
        # Without positiveDecision, 1 means selected only against 0, or where it is the label's.
        opposites = [{"0", "1"}] if selected in ("0", "1") else []
        if chosen or selected == positive:
            opposites += [labels | {selected}] + ([found] if chosen or len(labels) < 2 else [])
        for values in ({selected, *values} for values in opposites):
            # Stray values count as invalid only beside both codes, or a whole side could vanish.
            if len(values) <= 2 and (found <= values or (len(values) == 2 and values <= found)):
                if not chosen and positive == "0" and selected == "1":
                    AMBIGUOUS_DECISION.announce(
                        f"positiveLabel is {settings.positive_label!r}, so 1 in column "
                        f"{settings.decision_col!r} may not mean selected. If it is coded like the "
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
            f"{holds}, but a decision takes two values. Set positiveDecision to a list of those "
            "that mean selected, such as ['approve'] (as a flag, put a comma after each). If they "
            f"are chances of selection, name the column as {settings.FOR_CHANCES}."
        )
    raise FairRankError(f"{holds}. Set positiveDecision to the one that means selected.")


def _listed_decisions(
    rows: Mapping[str, int], selected: list[str], settings: AuditSettings
) -> dict[str, float]:
    column, absent = settings.decision_col, [value for value in selected if value not in rows]
    if len(rows) > MAX_DECISIONS:
        raise FairRankError(
            f"Column {column!r} holds over {MAX_DECISIONS} different decisions. If they are "
            f"chances of selection, name it as {settings.FOR_CHANCES}."
        )
    if absent == selected:
        raise FairRankError(
            f"Column {column!r} holds the decisions {listing(sorted(rows))}, and none of "
            f"positiveDecision={selected} is among them."
        )
    never = f"which column {column!r} never holds"
    if alike := misspelt(absent, rows.keys() - selected):
        ABSENT_DECISION.announce(
            f"positiveDecision lists {alike[0]!r}, {never}. It holds {alike[1]!r}, which would "
            "count as not selected. Spell it as the column does."
        )
    elif absent:
        ABSENT_DECISION.announce(
            f"positiveDecision lists {listing(absent)}, {never}. Check the spelling.", "warning"
        )
    others = sorted(rows.keys() - selected, key=lambda value: (-rows[value], value))
    if counts := ", ".join(f"{value!r} ({count_of(rows[value])})" for value in others):
        NOT_SELECTED.announce(f"Taken as not selected in column {column!r}: {counts}.")
    return {value: float(value in selected) for value in rows}
