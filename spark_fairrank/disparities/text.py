"""A disparity, and a search for alternatives, as plain text."""

from collections.abc import Callable, Iterator, Sequence

from spark_fairrank.auditing import words
from spark_fairrank.auditing.figures import EVERY_FIGURE
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.core.lines import joined
from spark_fairrank.core.notices import Notice
from spark_fairrank.disparities.findings import Findings
from spark_fairrank.disparities.group_figures import Record
from spark_fairrank.disparities.grouping import Grouping
from spark_fairrank.disparities.search import Search
from spark_fairrank.disparities.settings import DisparitySettings

_RAW = ("mean", "difference", "p_value", "reference_ratio")
_ADJUSTED = ("adjusted_difference", "adjusted_p_value", "explained")
_ANSWERS = {True: "yes", False: "no", None: "unknown"}


def subject(settings: DisparitySettings, quote: Callable[[str], str] = repr) -> str:
    """Name what is compared."""
    if settings.threshold is None:
        return quote(settings.outcome_col or settings.decision_col or "")
    side = "least" if settings.sign > 0 else "most"
    return f"{quote(settings.score_col)} of at {side} {settings.threshold:g}"


def answer(found: bool | None) -> str:
    return _ANSWERS[found]


def disparity_text(found: Findings, records: Sequence[Record], notices: Sequence[Notice]) -> str:
    lines = [f"Disparity in {subject(found.settings)}: {_scope(found.grouping)}"]
    if found.settings.adverse:
        decided = "Being selected is adverse: ratios are of those not selected"
        lines.append(decided if found.settings.of_decisions else "More is worse")
    for kind, is_number in (("straight lines", True), ("categories", False)):
        used = (own for own in found.controls if own.columns)
        if names := [own.name for own in used if (own.categories is None) == is_number]:
            lines.append(f"Controls that enter as {kind}: {listing(names, len(names))}")
    lines += [
        f"{name:20}{EVERY_FIGURE[name].text(own)}" for name, own in found.view.figures.items()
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
            lines += _aligned([["", *names], *rows])
    return joined([*lines, *map(str, notices)])


def alternatives_text(search: Search, notices: Sequence[Notice]) -> str:
    settings = search.settings
    lines = [f"Alternatives to {settings.score_cols[0]!r}: {_scope(search.grouping)}"]
    if settings.adverse:
        lines.append("Being selected is adverse: ratios are of those not selected")
    figures = ["reference_ratio", "ratio_change", *["loss_change"] * bool(settings.label_col)]
    answers = ["fairer", *["less_accurate"] * bool(settings.label_col)]
    for rate, trials in search.by_rate.items():
        worst = f", where {trials[0].worst_group!r} is worst off" if trials[0].worst_group else ""
        lines.append(f"Selecting {words.percent(rate)}{worst}:")
        rows = (
            [
                trial.score_col,
                *(
                    str(getattr(trial, name)) if place or name == figures[0] else ""
                    for name in figures
                ),
                *(answer(getattr(trial, name)) if place else "" for name in answers),
            ]
            for place, trial in enumerate(trials)
        )
        lines += _aligned([["", *figures, *answers], *rows])
    return joined([*lines, *map(str, notices)])


def _scope(grouping: Grouping) -> str:
    groups, reference = count_of(len(grouping.groups), "group"), grouping.names[grouping.reference]
    level = f"{100 * grouping.settings.confidence:g}%"
    return f"{count_of(grouping.rows)} in {groups}, against {reference!r}, with {level} intervals"


def _cell(name: str, value: Estimate | float) -> str:
    if isinstance(value, Estimate):
        return words.with_interval(value, words.quantity)
    return words.p_value(value) if name.endswith("p_value") else words.quantity(value)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    rows = [list(map(words.visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
