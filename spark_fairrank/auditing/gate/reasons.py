"""Says why a limit did not pass: which groups hold it back, and how many more rows it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil, floor, log10

import numpy as np

from spark_fairrank.auditing.analysis.caveats import why_not_chances
from spark_fairrank.auditing.analysis.views import AnyView, View
from spark_fairrank.auditing.figures.calibration import band_text
from spark_fairrank.auditing.figures.declaration import NamedPair
from spark_fairrank.auditing.gate.limits import Judged, Limit
from spark_fairrank.auditing.statistics.contrasts import Contrasts, Pair
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.auditing.statistics.miscounts import Miscounts
from spark_fairrank.core.errors import listing

# Past so many times the rows, no number is given. The search finds it to within 2%.
_MOST_TIMES, _STEPS = 10_000, 9
# That search is slow, so of a year of days only the first get a number.
_MOST_COUNTED = 40


def explained(judged: Sequence[Judged]) -> Iterator[Limit]:
    """Add the pair that each figure lies between and, unless its limit passes, the reason."""
    unsettled = 0
    for limit, view, _ in judged:
        unsettled += bool(limit.segment) and limit.verdict == "too little data"
        yield _explained(limit, view, count_rows=not limit.segment or unsettled <= _MOST_COUNTED)


def _explained(limit: Limit, view: AnyView | None, count_rows: bool) -> Limit:
    if view is None:
        return limit
    figure, sentences = limit.figure, []
    # The groups that hold the limit back, and whether more rows of them would help.
    behind: list[int] = []
    defined = True
    if figure.miscounts and view.inputs.has(figure.needs):
        miscounts = figure.miscounts(view.inputs)
        if (position := _group_behind(limit, miscounts, view)) is not None:
            own = miscounts.groups[position]
            limit = replace(limit, group=view.names[position], band=own.band if own else None)
            behind, defined = [position], bool(own and own.expected)
        if limit.verdict != "pass":
            sentences.append(_about_the_group(limit, view))
    if figure.contrasts and view.inputs.has(figure.needs):
        contrasts = figure.contrasts(view.inputs)
        if limit.found.defined and (worst := contrasts.worst_pair(view.inputs.level)):
            limit = replace(limit, pair=figure.named(worst, view.names))
        if limit.verdict != "pass":
            holding = _holding_back(limit, contrasts, view)
            sentences.append(_about_the_pair(limit, holding, view))
            if holding:
                behind, defined = [holding.behind, holding.ahead], holding.defined
    # More rows of the same kind would not remove a doubt.
    if (
        count_rows
        and limit.verdict == "too little data"
        and limit.found.defined
        and defined
        and not limit.doubts
    ):
        more_rows, sentence = _rows_to_settle(limit, behind, view)
        limit, sentences = replace(limit, more_rows=more_rows), [*sentences, sentence]
    return replace(limit, reason=" ".join(filter(None, sentences)))


def _holding_back(limit: Limit, contrasts: Contrasts, view: AnyView) -> Pair | None:
    level, on_fair_side = (
        view.inputs.level,
        (limit.side == "above") == limit.figure.higher_is_better,
    )
    if on_fair_side:
        return contrasts.worst_pair(level)
    if limit.verdict_at(limit.found) == "fail":
        return contrasts.clearest_pair(level)
    if limit.found.defined and not limit.allows(limit.found.value):
        return contrasts.worst_pair(level)
    return contrasts.least_sure_pair(level)


def _about_the_pair(limit: Limit, pair: Pair | None, view: AnyView) -> str:
    if pair is None:
        names = [name for name, known in zip(view.names, view.inputs.known, strict=True) if known]
        if len(names) > 1:
            return "The reference group has no rows here."
        return f"There are not two groups to compare{f', only {listing(names)}' if names else ''}."
    named = limit.figure.named(pair, view.names)
    both, rates = f"{named.behind!r} and {named.ahead!r}", _rates(named)
    if not (pair.defined and limit.found.defined):
        return f"The groups {both} cannot be compared: the figure needs rows that they lack."
    verdict = limit.verdict_at(limit.found)
    if verdict == "pass":
        return f"The doubt holds it back. The groups nearest to the limit are {both}{rates}."
    text = f"The groups {both} {'break it' if verdict == 'fail' else 'hold it back'}{rates}."
    if (own := limit.pair) and {own.behind, own.ahead} != {named.behind, named.ahead}:
        text += f" The value shown is between {own.behind!r} and {own.ahead!r}."
    return text


def _group_behind(limit: Limit, miscounts: Miscounts, view: AnyView) -> int | None:
    if not (isinstance(view, View) and view.inputs.scores_are_chances):
        return None
    if limit.verdict_at(limit.found) == "fail":
        return miscounts.clearest(view.inputs.level)
    return miscounts.least_sure(view.inputs.level)


def _about_the_group(limit: Limit, view: AnyView) -> str:
    if limit.group is None:
        return why_not_chances(view.inputs.settings) if view.inputs.known.any() else ""
    if limit.band is None:
        return f"The group {limit.group!r} has no positives, seen or expected, to compare."
    verdict, where = limit.verdict_at(limit.found), band_text(limit.band)
    if verdict == "pass":
        return f"The doubt holds it back. The group nearest to the limit is {limit.group!r}."
    does = "breaks it" if verdict == "fail" else "holds it back"
    return f"The group {limit.group!r} {does}: {where}."


def _rates(pair: NamedPair) -> str:
    return f": {pair.compared()}" if pair.wording else ""


def _rows_to_settle(limit: Limit, behind: list[int], view: AnyView) -> tuple[int | None, str]:
    # Noise alone gives a calibration gap, and more rows would shrink that part of it.
    is_noise = bool(limit.figure.miscounts) and limit.found.low == 0

    def verdict_with(times: float) -> str:
        found = view.at(limit.figure, view.inputs.level._replace(rows_times=times))
        if is_noise:
            value = found.value / np.sqrt(times)
            found = Estimate(value, 0, found.high - found.value + value)
        return limit.verdict_at(found)

    if (verdict := verdict_with(_MOST_TIMES)) == "too little data":
        return None, view.unsettled_by_rows(limit.figure, limit.allows)
    few, enough = 1.0, float(_MOST_TIMES)
    for _ in range(_STEPS):
        times = np.sqrt(few * enough)
        few, enough = (few, times) if verdict_with(times) == verdict else (times, enough)
    more_rows = _rounded_up(sum(group.rows for group in view.groups) * (enough - 1))
    assumed = "the gap is all chance" if is_noise else "the figures stayed as they are"
    text = f"If {assumed}, about {more_rows:,} more rows would make it {verdict}"
    if not behind:
        return more_rows, f"{text}."
    smaller = min((view.groups[position] for position in behind), key=lambda group: group.rows)
    own = _rounded_up(max(smaller.rows, 1) * (enough - 1))
    return (
        more_rows,
        f"{text}: {own:,} more of {smaller.name!r}, which has {smaller.rows:,}.",
    )


def _rounded_up(rows: float) -> int:
    """Round up to two significant digits."""
    unit = 10 ** max(floor(log10(rows)) - 1, 0)
    return int(ceil(rows / unit) * unit)
