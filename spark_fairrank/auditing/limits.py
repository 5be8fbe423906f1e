"""One limit of a gate: its verdict, and the ways in which a pass may not mean what was meant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from spark_fairrank.auditing.doubts import Doubt
from spark_fairrank.auditing.evidence import Needs
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.findings import Findings
from spark_fairrank.auditing.intervals import Estimate
from spark_fairrank.auditing.segments import Segments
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


def limit_on(findings: Findings, name: str, side: str, bound: float) -> Limit:
    doubts = tuple(doubt for doubt in findings.doubts if doubt.touches(FIGURES[name]))
    limit = Limit(name, side, bound, figure_named(findings.now.figures, name), doubts)
    if limit.verdict != "pass":
        return limit
    return replace(limit, doubts=tuple(map(Doubt, _what_could_turn(limit, findings))))


def limit_in_segment(
    segments: Segments, key: GroupKey, name: str, side: str, bound: float
) -> Limit:
    """A pass is the segment's own. A failure must stand among all segments at once."""
    findings = segments[key]
    if findings is None or name not in findings.now.figures:
        doubts = findings.doubts if findings else [Doubt("Every row is invalid.")]
        return Limit(name, side, bound, Estimate(), tuple(doubts), key)
    limit = replace(limit_on(findings, name, side, bound), segment=key)
    if limit.verdict != "fail":
        return limit
    evidence = findings.now.evidence
    level = evidence.level._replace(confidence=1 - (1 - evidence.level.confidence) / len(segments))
    if (
        replace(limit, found=FIGURES[name].compute(replace(evidence, level=level))).verdict
        == "fail"
    ):
        return limit
    doubt = Doubt(f"Among {len(segments):,} segments, one could be this far past it by chance.")
    return replace(limit, doubts=(*limit.doubts, doubt), by_chance=True)


def limit_beside_segments(overall: Findings, name: str, side: str, bound: float) -> Iterator[Limit]:
    """Rows with no segment are gated nowhere, so many of them keep a gate from passing."""
    outside = overall.left_out.get("segment", 0)
    if outside >= _MANY_UNKNOWN * (outside + overall.table.rows):
        doubt = Doubt(f"{count_of(outside)} have no segment. Give them one, or filter them out.")
        yield Limit(name, side, bound, Estimate(), (doubt,))


def _what_could_turn(limit: Limit, findings: Findings) -> Iterator[str]:
    worst = findings.readings.at_worst.get(limit.name, limit.found)
    if replace(limit, found=worst).verdict != "pass":
        lost = count_of(sum(findings.left_out.values()), "invalid row")
        causes = [f"the {lost} left out"] if findings.left_out else []
        causes += ["a few heavy rows"] if findings.settings.weight_col else []
        reach = f"anywhere from {worst.low:.4f} to {worst.high:.4f}"
        yield f"Given {' and '.join(causes)}, it could be {reach}."
    if sum(group.share for group in findings.groups if group.key is None) >= _MANY_UNKNOWN:
        yield from _about_unknown_rows(limit, findings)
    for name, share in _contested_shares(limit, findings).items():
        if not share:
            yield f"No query holds both {name!r} and another group, so they never compete."


def _contested_shares(limit: Limit, findings: Findings) -> dict[str, float]:
    """For a figure of places: the share of each group's rows whose query has another group."""
    figure, tally = FIGURES[limit.name], findings.now.evidence.scores.queries
    of_places = Needs.QUERIES in figure.needs or (figure.of_decisions and findings.settings.top_k)
    if not (tally and of_places and figure.between):
        return {}
    shares = zip(findings.groups, tally.contested / tally.rows, strict=True)
    return {group.name: share for group, share in shares if group.key}


def cautions(
    limits: Sequence[Limit], overall: Findings, segments: Segments
) -> Iterator[tuple[GroupKey, str]]:
    """Each with the segment that it is about."""
    if not limits:
        yield (), "This gate has no limit, so it passes anything. Set fail_above or fail_below."
    for limit in limits:
        yield from (((), text) for text in _about_the_limit(limit))
        findings = segments[limit.segment] if limit.segment else None if segments else overall
        if findings and limit.verdict != "fail" and limit.name in findings.now.figures:
            for about in (_about_the_direction, _about_the_rows):
                yield from ((limit.segment, text) for text in about(limit, findings))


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


def _about_the_direction(limit: Limit, findings: Findings) -> Iterator[str]:
    other, adverse = findings.readings.reversed.get(limit.name), findings.settings.adverse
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


def _about_the_rows(limit: Limit, findings: Findings) -> Iterator[str]:
    if FIGURES[limit.name].of_decisions:
        rate = findings.now.figures["selection_rate"].value
        if min(rate, 1 - rate) < 1e-12:
            yield (
                f"{'Every' if rate > 0.5 else 'No'} row is selected, so no gap can show. Check the "
                "threshold against the scores, positiveDecision, and that declined rows are there."
            )
    if not limit.doubts:
        yield from _about_unknown_rows(limit, findings)
    shares = _contested_shares(limit, findings)
    if diluted := [name for name, share in shares.items() if 0 < share < 0.5]:
        yield (
            f"Most rows of {listing(diluted)} are in queries of one group, where no order is "
            f"unfair. They dilute {limit.name}: also audit the queries of several groups alone."
        )
    if absent := findings.absent_groups:
        yield f"The model also has the group {listing(absent)}, of which this gate saw no row."
    model = findings.comparison.model if findings.comparison else None
    if model and model.settings.handle_invalid != "keep" and not model.settings.ignores_groups:
        unseen = [
            group.name for group in findings.groups if group.key and group.key not in model.groups
        ]
        if unseen:
            yield (
                f"The group {listing(unseen)} is audited with {model.fallback.as_fallback}, but "
                "the model has not seen it and gives it no result. Refit, or set "
                "handleInvalid='keep'."
            )


def _about_unknown_rows(limit: Limit, findings: Findings) -> Iterator[str]:
    with_unknown = findings.readings.with_unknown.get(limit.name)
    if with_unknown and replace(limit, found=with_unknown).verdict == "fail":
        yield (
            f"The {count_of(findings.unknown_group_rows)} with no group are in no gap, and are "
            f"treated unlike the rest: as a group they make {limit.name} {with_unknown}. If they "
            "belong mostly to one group, its figures are wrong; if not, filter them out."
        )
