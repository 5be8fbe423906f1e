"""Says why a limit did not pass: which groups hold it back, and how many more rows it needs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import ceil, floor, log10

import numpy as np

from spark_fairrank.checks.method import why_not_chances
from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.evidence.evidence import AnyEvidence
from spark_fairrank.evidence.scored import Scored
from spark_fairrank.figures.calibration import band_text
from spark_fairrank.figures.declaration import Figure, NamedPair
from spark_fairrank.gate.limits import Judged, Limit
from spark_fairrank.gate.withholding import hidden_names
from spark_fairrank.stats.contrasts import Contrasts, Pair
from spark_fairrank.stats.extremes import Extremes
from spark_fairrank.stats.intervals import Estimate
from spark_fairrank.stats.miscounts import Miscounts

# Past so many times the rows, no number is given. The search finds it to within 2%.
_MOST_TIMES, _STEPS = 10_000, 9
# That search is slow, so of a year of days only the first get a number.
_MOST_COUNTED = 40
# The figures of fewer rows will not stay as they are, which is what a forecast assumes.
_FEWEST_TO_FORECAST = 30


def explained(judged: Iterable[Judged]) -> Iterator[Limit]:
    """Add the pair that each figure lies between and, unless its limit passes, the reason."""
    unsettled = 0
    for limit, evidence, *_ in judged:
        unsettled += bool(limit.segment) and limit.verdict == "too little data"
        yield _explained(
            limit, evidence, count_rows=not limit.segment or unsettled <= _MOST_COUNTED
        )


def _explained(limit: Limit, evidence: AnyEvidence | None, count_rows: bool) -> Limit:
    if evidence is None:
        return limit
    figure, sentences = limit.figure, []
    # The groups that hold the limit back, and whether more rows of them would help.
    behind: list[int] = []
    defined = True
    if figure.miscounts and evidence.inputs.has(figure.needs):
        miscounts = figure.miscounts(evidence.inputs)
        if (position := _group_behind(limit, miscounts, evidence)) is not None:
            own = miscounts.groups[position]
            limit = replace(limit, group=evidence.names[position], band=own.band if own else None)
            behind, defined = [position], bool(own and (own.flipped or own).expected)
        if limit.verdict != "pass":
            sentences.append(_about_the_group(limit, evidence))
    if figure.extremes and evidence.inputs.has(figure.needs):
        extremes = figure.extremes(evidence.inputs)
        if limit.found.defined and (index := extremes.worst_one()) is not None:
            told = figure.one_of(extremes, index, evidence.names, evidence.decision)
            limit = replace(limit, group=told.ahead or None, worst=told)
        if limit.verdict != "pass":
            index = _value_behind(limit, extremes, evidence)
            sentences.append(_about_the_value(limit, extremes, index, evidence))
            if index is not None:
                behind = [int(own) for own in extremes.groups[[index]] if own >= 0]
                defined = not np.isnan(extremes.estimates.values[index])
    if figure.contrasts and evidence.inputs.has(figure.needs):
        contrasts = figure.contrasts(evidence.inputs)
        if limit.found.defined and (worst := contrasts.worst_pair(evidence.inputs.level)):
            limit = replace(limit, pair=evidence.pair(figure, worst))
        if limit.verdict != "pass":
            holding = _holding_back(limit, contrasts, evidence)
            sentences.append(_about_the_pair(limit, holding, evidence))
            if holding:
                behind, defined = [holding.behind, holding.ahead], holding.defined
                if limit.verdict == "fail":
                    limit = replace(limit, breaking=evidence.pair(figure, holding))
    alone = [name for name in limit.hidden if name not in limit.small.names]
    # More rows of the same kind would not remove a doubt.
    if (
        count_rows
        and limit.verdict == "too little data"
        and limit.found.defined
        and defined
        and not limit.doubts
        # The figures of such groups would decide how many, and so could be read from it.
        and not alone
    ):
        more_rows, sentence = _rows_to_settle(limit, behind, evidence)
        limit, sentences = replace(limit, more_rows=more_rows), [*sentences, sentence]
    if alone and limit.verdict_at(limit.found) == "too little data":
        sentences.append(f"It is also judged with {hidden_names(alone)}.")
    return replace(limit, reason=" ".join(filter(None, sentences)))


def _holding_back(limit: Limit, contrasts: Contrasts, evidence: AnyEvidence) -> Pair | None:
    level = evidence.inputs.level
    if (limit.side == "above") == limit.figure.higher_is_better:
        return contrasts.worst_pair(level)
    if limit.verdict_at(limit.found) == "fail":
        return contrasts.clearest_pair(level)
    if limit.found.defined and not limit.allows(limit.found.value):
        return contrasts.worst_pair(level)
    return contrasts.least_sure_pair(level)


def _about_the_pair(limit: Limit, pair: Pair | None, evidence: AnyEvidence) -> str:
    if pair is None:
        names = [
            name for name, known in zip(evidence.names, evidence.inputs.known, strict=True) if known
        ]
        if len(names) > 1:
            return "The reference group has no rows here."
        return f"There are not two groups to compare{f', only {listing(names)}' if names else ''}."
    named = evidence.pair(limit.figure, pair)
    both, rates = f"{named.behind!r} and {named.ahead!r}", _rates(named)
    if not (pair.defined and limit.found.defined):
        return f"The groups {both} cannot be compared: the figure needs rows that they lack."
    verdict = limit.verdict_at(limit.found)
    if verdict == "pass":
        return f"The doubt holds it back. The groups nearest to the limit are {both}{rates}."
    text = f"The groups {both} {'break it' if verdict == 'fail' else 'hold it back'}{rates}."
    if (own := limit.pair) and not own.is_between(named):
        text += f" The value shown is between {own.behind!r} and {own.ahead!r}."
    return text


def _value_behind(limit: Limit, extremes: Extremes, evidence: AnyEvidence) -> int | None:
    if limit.verdict_at(limit.found) == "fail":
        return extremes.clearest(evidence.inputs.level)
    if limit.is_broken_by(limit.found):
        return extremes.worst_one()
    return extremes.least_sure(evidence.inputs.level)


def _about_the_value(
    limit: Limit, extremes: Extremes, index: int | None, evidence: AnyEvidence
) -> str:
    if index is None:
        return "There are not two groups to compare."
    told = limit.figure.one_of(extremes, index, evidence.names, evidence.decision)
    if np.isnan(extremes.estimates.values[index]):
        if limit.figure.is_change:
            return f"A change under {told.behind!r} is unknown: it lacks rows or labels."
        return f"The group {told.ahead!r} lacks the rows that the figure needs."
    verdict = limit.verdict_at(limit.found)
    if verdict == "pass":
        return f"The doubt holds it back. Nearest to the limit, {told.compared()}."
    who = f"The group {told.ahead!r}" if told.ahead else f"The rival {told.behind!r}"
    return f"{who} {'breaks it' if verdict == 'fail' else 'holds it back'}: {told.compared()}."


def _group_behind(limit: Limit, miscounts: Miscounts, evidence: AnyEvidence) -> int | None:
    if not (isinstance(evidence, Scored) and evidence.inputs.scores_are_chances):
        return None
    if limit.verdict_at(limit.found) == "fail":
        return miscounts.clearest(evidence.inputs.level)
    return miscounts.least_sure(evidence.inputs.level)


def _about_the_group(limit: Limit, evidence: AnyEvidence) -> str:
    if limit.group is None:
        return why_not_chances(evidence.inputs.settings) if evidence.inputs.known.any() else ""
    if limit.band is None:
        return f"The group {limit.group!r} has no positives, seen or expected, or no negatives."
    verdict, where = limit.verdict_at(limit.found), band_text(limit.band)
    if verdict == "pass":
        return f"The doubt holds it back. The group nearest to the limit is {limit.group!r}."
    does = "breaks it" if verdict == "fail" else "holds it back"
    text = f"The group {limit.group!r} {does}: {where}."
    if (largest := largest_miscount(limit.figure, evidence)) not in (None, limit.group):
        text += f" The value shown is that of {largest!r}."
    return text


def largest_miscount(figure: Figure, evidence: AnyEvidence) -> str | None:
    """Name the group that a figure of miscounts has its value from."""
    assert figure.miscounts
    gaps = figure.miscounts(evidence.inputs).gaps(evidence.inputs.level)
    values = {evidence.names[at]: gap.value for at, gap in gaps.items() if gap.defined}
    return max(values, key=values.__getitem__, default=None)


def _rates(pair: NamedPair) -> str:
    return f": {pair.compared()}" if pair.wording else ""


def _rows_to_settle(
    limit: Limit, behind: list[int], evidence: AnyEvidence
) -> tuple[int | None, str]:
    smaller = min((evidence.groups[at] for at in behind), key=lambda g: g.rows, default=None)
    if smaller and smaller.rows < _FEWEST_TO_FORECAST:
        size = count_of(smaller.rows)
        return None, f"With {size}, {smaller.name!r} is too small to say how many would settle it."
    # Noise alone gives a calibration gap, and more rows would shrink that part of it.
    is_noise = bool(limit.figure.miscounts) and limit.found.low == 0

    def verdict_with(times: float) -> str:
        found = evidence.at(limit.figure, evidence.inputs.level._replace(rows_times=times))
        if is_noise:
            value = found.value / np.sqrt(times)
            found = Estimate(value, 0, found.high - found.value + value)
        return limit.verdict_at(found)

    if (verdict := verdict_with(_MOST_TIMES)) == "too little data":
        return None, evidence.unsettled_by_rows(limit.figure, limit.allows)
    few, enough = 1.0, float(_MOST_TIMES)
    for _ in range(_STEPS):
        times = np.sqrt(few * enough)
        few, enough = (few, times) if verdict_with(times) == verdict else (times, enough)
    more_rows = _rounded_up(sum(group.rows for group in evidence.groups) * (enough - 1))
    assumed = "the gap is all chance" if is_noise else "the figures stayed as they are"
    text = f"If {assumed}, about {more_rows:,} more rows would make it {verdict}"
    if not smaller:
        return more_rows, f"{text}."
    own = _rounded_up(smaller.rows * (enough - 1))
    return (
        more_rows,
        f"{text}: {own:,} more of {smaller.name!r}, which has {smaller.rows:,}.",
    )


def _rounded_up(rows: float) -> int:
    """Round up to two significant digits."""
    unit = 10 ** max(floor(log10(rows)) - 1, 0)
    return int(ceil(rows / unit) * unit)
