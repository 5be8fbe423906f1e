"""A disparity as plain text."""

from collections.abc import Callable, Sequence

from spark_fairrank.analyses.disparity.findings import Findings
from spark_fairrank.analyses.disparity.group_figures import Record
from spark_fairrank.analyses.disparity.grouping import Grouping
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.core.lines import joined
from spark_fairrank.core.notices import Notice
from spark_fairrank.figures import EVERY_FIGURE, words
from spark_fairrank.report.tables import aligned
from spark_fairrank.stats.intervals import Estimate

_RAW = ("mean", "difference", "p_value", "reference_ratio")
_ADJUSTED = ("adjusted_difference", "adjusted_p_value", "explained")


def subject(settings: DisparitySettings, quote: Callable[[str], str] = repr) -> str:
    """Name what is compared."""
    if settings.threshold is None:
        return quote(settings.outcome_col or settings.decision_col or "")
    side = "least" if settings.sign > 0 else "most"
    return f"{quote(settings.score_col)} of at {side} {settings.threshold:g}"


def disparity_text(found: Findings, records: Sequence[Record], notices: Sequence[Notice]) -> str:
    lines = [f"Disparity in {subject(found.settings)}: {rows_compared(found.grouping)}"]
    if found.settings.adverse:
        decided = "Being selected is adverse: ratios are of those not selected"
        lines.append(decided if found.settings.of_decisions else "More is worse")
    for kind, is_number in (("straight lines", True), ("categories", False)):
        used = (own for own in found.controls if own.columns)
        if names := [own.name for own in used if (own.categories is None) == is_number]:
            lines.append(f"Controls that enter as {kind}: {listing(names, len(names))}")
    lines += [
        f"{name:20}{EVERY_FIGURE[name].text(own)}" for name, own in found.evidence.figures.items()
    ]
    reference = records[found.grouping.reference]
    for columns in (_RAW, _ADJUSTED):
        if names := [name for name in columns if name in records[0]]:
            rows = (
                [
                    own["name"],
                    *(
                        _cell(name, own[name]) if own is not reference or name == "mean" else ""
                        for name in names
                    ),
                ]
                for own in records
                if columns is _RAW or (own["key"] and own is not reference)
            )
            lines += aligned([["", *names], *rows])
    return joined([*lines, *map(str, notices)])


def rows_compared(grouping: Grouping) -> str:
    groups, reference = count_of(len(grouping.groups), "group"), grouping.names[grouping.reference]
    level = f"{100 * grouping.settings.confidence:g}%"
    return f"{count_of(grouping.rows)} in {groups}, against {reference!r}, with {level} intervals"


def _cell(name: str, value: Estimate | float) -> str:
    if isinstance(value, Estimate):
        return words.with_interval(value, words.quantity)
    return words.p_value(value) if name.endswith("p_value") else words.quantity(value)
