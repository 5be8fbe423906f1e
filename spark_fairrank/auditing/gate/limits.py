"""One limit of a gate: its verdict, and the ways in which a pass may not mean what was meant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from spark_fairrank.auditing.analysis.doubts import Doubt
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.figures.inputs import Needs
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.core.errors import FairRankError, count_of, listing
from spark_fairrank.core.rows.canonical import GroupKey, group_name

_NEEDED = {
    Needs.SCORES: "scores",
    Needs.LABELS: "labels",
    Needs.DECISIONS: "decisions (decisionCol, probabilityCol, threshold, topK or thresholds model)",
    Needs.QUERIES: "queryCols",
    Needs.MODEL: "a model",
    Needs.COIN: "a thresholds model",
}
# Fewer rows with no group than this share get a warning, and hold no gate back.
_MANY_UNKNOWN = 0.05


@dataclass(frozen=True)
class Limit:
    """``side`` is where the figure must not be: "above" or "below" the limit."""

    name: str
    side: str
    limit: float
    found: Estimate
    doubts: tuple[Doubt, ...] = ()
    segment: GroupKey = ()
    # Among so many segments, one could be this far past the limit by chance.
    by_chance: bool = False

    def allows(self, value: float) -> bool:
        return value <= self.limit if self.side == "above" else value >= self.limit

    @property
    def verdict(self) -> str:
        ends = {self.allows(self.found.low), self.allows(self.found.high)}
        if not self.found.defined or any(doubt.of_labels for doubt in self.doubts):
            return "too little data"
        if ends == {False} and not self.by_chance:
            return "fail"
        return "pass" if ends == {True} and not self.doubts else "too little data"

    def __str__(self) -> str:
        found = f"{self.name} is {self.found}, and must not be {self.side} {self.limit:g}"
        where = f" in segment {group_name(self.segment)!r}" if self.segment else ""
        return ". ".join(
            [f"{self.verdict}{where}: {found}", *(d.cause.rstrip(".") for d in self.doubts)]
        )


def figure_named(figures: Mapping[str, Estimate], name: str) -> Estimate:
    if name not in figures:
        needs = Needs.COIN if Needs.COIN in FIGURES[name].needs else FIGURES[name].needs
        needed = " and ".join(_NEEDED[need] for need in needs)
        raise FairRankError(f"This audit has no figure {name!r}, which needs {needed}.")
    return figures[name]


def limit_on(results: Results, name: str, side: str, bound: float) -> Limit:
    doubts = tuple(doubt for doubt in results.doubts if doubt.touches(FIGURES[name]))
    limit = Limit(name, side, bound, figure_named(results.now.figures, name), doubts)
    if limit.verdict != "pass":
        return limit
    return replace(limit, doubts=tuple(map(Doubt, _what_could_turn(limit, results))))


def limit_in_segment(
    segments: Segments, key: GroupKey, name: str, side: str, bound: float
) -> Limit:
    """A pass is the segment's own. A failure must stand among all segments at once."""
    results = segments[key]
    if results is None or name not in results.now.figures:
        doubts = results.doubts if results else [Doubt("Every row is invalid.")]
        return Limit(name, side, bound, Estimate(), tuple(doubts), key)
    limit = replace(limit_on(results, name, side, bound), segment=key)
    if limit.verdict != "fail":
        return limit
    inputs = results.now.inputs
    level = inputs.level._replace(confidence=1 - (1 - inputs.level.confidence) / len(segments))
    if replace(limit, found=FIGURES[name].compute(replace(inputs, level=level))).verdict == "fail":
        return limit
    doubt = Doubt(f"Among {len(segments):,} segments, one could be this far past it by chance.")
    return replace(limit, doubts=(*limit.doubts, doubt), by_chance=True)


def limit_beside_segments(overall: Results, name: str, side: str, bound: float) -> Iterator[Limit]:
    """Rows with no segment are gated nowhere, so many of them keep a gate from passing."""
    outside = overall.left_out.get("segment", 0)
    if outside >= _MANY_UNKNOWN * (outside + overall.table.rows):
        doubt = Doubt(f"{count_of(outside)} have no segment. Give them one, or filter them out.")
        yield Limit(name, side, bound, Estimate(), (doubt,))


def _what_could_turn(limit: Limit, results: Results) -> Iterator[str]:
    worst = results.sensitivity.at_worst.get(limit.name, limit.found)
    if replace(limit, found=worst).verdict != "pass":
        lost = count_of(sum(results.left_out.values()), "invalid row")
        causes = [f"the {lost} left out"] if results.left_out else []
        causes += ["a few heavy rows"] if results.settings.weight_col else []
        reach = f"anywhere from {worst.low:.4f} to {worst.high:.4f}"
        yield f"Given {' and '.join(causes)}, it could be {reach}."
    if sum(group.share for group in results.groups if group.key is None) >= _MANY_UNKNOWN:
        yield from _about_unknown_rows(limit, results)
    for name, share in _contested_shares(limit, results).items():
        if not share:
            yield f"No query holds both {name!r} and another group, so they never compete."


def _contested_shares(limit: Limit, results: Results) -> dict[str, float]:
    """For a figure of places: the share of each group's rows whose query has another group."""
    figure, counts = FIGURES[limit.name], results.now.inputs.scores.queries
    of_places = Needs.QUERIES in figure.needs or (figure.of_decisions and results.settings.top_k)
    if not (counts and of_places and figure.between):
        return {}
    shares = zip(results.groups, counts.contested / counts.rows, strict=True)
    return {group.name: share for group, share in shares if group.key}


def cautions(
    limits: Sequence[Limit], overall: Results, segments: Segments
) -> Iterator[tuple[GroupKey, str]]:
    """Each with the segment that it is about."""
    if not limits:
        yield (), "This gate has no limit, so it passes anything. Set fail_above or fail_below."
    for limit in limits:
        yield from (((), text) for text in _about_the_limit(limit))
        results = segments[limit.segment] if limit.segment else None if segments else overall
        if results and limit.verdict != "fail" and limit.name in results.now.figures:
            for about in (_about_the_direction, _about_the_rows):
                yield from ((limit.segment, text) for text in about(limit, results))


def _about_the_limit(limit: Limit) -> Iterator[str]:
    fails_high = limit.side == "above"
    if limit.allows(0) and limit.allows(1):
        yield f"{limit.name} lies from 0 to 1, so it is never {limit.side} {limit.limit:g}."
    elif (
        limit.name.endswith(("_gap", "_ratio"))
        and FIGURES[limit.name].higher_is_better == fails_high
    ):
        yield (
            f"This limit fails when {limit.name} is {limit.side} {limit.limit:g}, which is the "
            "fair side. Did you mean to swap fail_above and fail_below?"
        )


def _about_the_direction(limit: Limit, results: Results) -> Iterator[str]:
    other, adverse = results.sensitivity.reversed.get(limit.name), results.settings.adverse
    if not (other and other.defined) or limit.allows(other.value):
        return
    if adverse is None:
        yield (
            f"{limit.name} takes being selected as good. If it is bad for the person, as a decline "
            f"or a fraud hold is, the ratio is {other}, {limit.side} {limit.limit:g}. Set "
            "adverse=True, or adverse=False to confirm that it is good."
        )
    elif adverse and replace(limit, found=other).verdict == "fail" and other.value < 0.5:
        yield (
            f"{limit.name} is of those not selected, and so stays near 1 where few are selected. "
            f"The lowest selection rate is only {other} of the highest: gate selection_rate_gap "
            "or fpr_gap as well."
        )


def _about_the_rows(limit: Limit, results: Results) -> Iterator[str]:
    if FIGURES[limit.name].of_decisions:
        rate = results.now.figures["selection_rate"].value
        if min(rate, 1 - rate) < 1e-12:
            yield (
                f"{'Every' if rate > 0.5 else 'No'} row is selected, so no gap can show. Check the "
                "threshold against the scores, positiveDecision, and that declined rows are there."
            )
    if not limit.doubts:
        yield from _about_unknown_rows(limit, results)
    shares = _contested_shares(limit, results)
    if diluted := [name for name, share in shares.items() if 0 < share < 0.5]:
        yield (
            f"Most rows of {listing(diluted)} are in queries of one group, where no order is "
            f"unfair. They dilute {limit.name}: also audit the queries of several groups alone."
        )
    if absent := results.absent_groups:
        yield f"The model also has the group {listing(absent)}, of which this gate saw no row."
    model = results.comparison.model if results.comparison else None
    if model and model.settings.handle_invalid != "keep" and not model.settings.ignores_groups:
        unseen = [
            group.name for group in results.groups if group.key and group.key not in model.groups
        ]
        if unseen:
            yield (
                f"The group {listing(unseen)} is audited with {model.fallback.as_fallback}, but "
                "the model has not seen it and gives it no result. Refit, or set "
                "handleInvalid='keep'."
            )


def _about_unknown_rows(limit: Limit, results: Results) -> Iterator[str]:
    with_unknown = results.sensitivity.with_unknown.get(limit.name)
    if with_unknown and replace(limit, found=with_unknown).verdict == "fail":
        yield (
            f"The {count_of(results.unknown_group_rows)} with no group are in no gap, and are "
            f"treated unlike the rest: as a group they make {limit.name} {with_unknown}. If they "
            "belong mostly to one group, its figures are wrong; if not, filter them out."
        )
