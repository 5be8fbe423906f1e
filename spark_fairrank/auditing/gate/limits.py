"""One limit of a gate: its verdict, and the doubts that keep it from passing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from spark_fairrank.auditing.analysis.doubts import is_about_labels, touches
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.figures.inputs import Needs
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.core.errors import FairRankError, count_of
from spark_fairrank.core.notices import Level, Notice, doubt
from spark_fairrank.core.rows.canonical import GroupKey, group_name

Verdict = Literal["pass", "fail", "too little data"]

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
    """A limit on one figure. ``side`` is where the figure must not be: "above" or "below"."""

    name: str
    side: str
    limit: float
    found: Estimate
    doubts: tuple[Notice, ...] = ()
    segment: GroupKey = ()
    # Among so many segments, one could be this far past the limit by chance.
    by_chance: bool = False

    def allows(self, value: float) -> bool:
        return value <= self.limit if self.side == "above" else value >= self.limit

    @property
    def verdict(self) -> Verdict:
        ends = {self.allows(self.found.low), self.allows(self.found.high)}
        if not self.found.defined or any(map(is_about_labels, self.doubts)):
            return "too little data"
        if ends == {False} and not self.by_chance:
            return "fail"
        return "pass" if ends == {True} and not self.doubts else "too little data"

    def __str__(self) -> str:
        found = f"{self.name} is {self.found}, and must not be {self.side} {self.limit:g}"
        where = f" in segment {group_name(self.segment)!r}" if self.segment else ""
        return ". ".join(
            [f"{self.verdict}{where}: {found}", *(d.text.rstrip(".") for d in self.doubts)]
        )


def figure_named(figures: Mapping[str, Estimate], name: str) -> Estimate:
    if name not in figures:
        needs = Needs.COIN if Needs.COIN in FIGURES[name].needs else FIGURES[name].needs
        needed = " and ".join(_NEEDED[need] for need in needs)
        raise FairRankError(f"This audit has no figure {name!r}, which needs {needed}.")
    return figures[name]


def limit_on(results: Results, name: str, side: str, bound: float) -> Limit:
    doubts = tuple(each for each in results.doubts if touches(each, FIGURES[name]))
    limit = Limit(name, side, bound, figure_named(results.now.figures, name), doubts)
    if limit.verdict != "pass":
        return limit
    return replace(limit, doubts=tuple(_what_could_turn(limit, results)))


def limit_in_segment(
    segments: Segments, key: GroupKey, name: str, side: str, bound: float
) -> Limit:
    """Judge one segment. A failure counts only after correcting for the number of segments."""
    results = segments[key]
    if results is None or name not in results.now.figures:
        doubts = results.doubts if results else [doubt("invalid_segment", "Every row is invalid.")]
        return Limit(name, side, bound, Estimate(), tuple(doubts), key)
    limit = replace(limit_on(results, name, side, bound), segment=key)
    if limit.verdict != "fail":
        return limit
    inputs = results.now.inputs
    level = inputs.level._replace(confidence=1 - (1 - inputs.level.confidence) / len(segments))
    if replace(limit, found=FIGURES[name].compute(replace(inputs, level=level))).verdict == "fail":
        return limit
    chance = doubt(
        "past_limit_by_chance",
        f"Among {len(segments):,} segments, one could be this far past it by chance.",
    )
    return replace(limit, doubts=(*limit.doubts, chance), by_chance=True)


def limit_beside_segments(overall: Results, name: str, side: str, bound: float) -> Iterator[Limit]:
    """Hold the gate back if many rows have no segment, since no limit judges those rows."""
    outside = overall.left_out.get("segment", 0)
    if outside >= _MANY_UNKNOWN * (outside + overall.table.rows):
        cause = f"{count_of(outside)} have no segment. Give them one, or filter them out."
        yield Limit(name, side, bound, Estimate(), (doubt("rows_without_segment", cause),))


def _what_could_turn(limit: Limit, results: Results) -> Iterator[Notice]:
    worst = results.sensitivity.at_worst.get(limit.name, limit.found)
    if replace(limit, found=worst).verdict != "pass":
        lost = count_of(sum(results.left_out.values()), "invalid row")
        causes = [f"the {lost} left out"] if results.left_out else []
        causes += ["a few heavy rows"] if results.settings.weight_col else []
        reach = f"anywhere from {worst.low:.4f} to {worst.high:.4f}"
        yield doubt("worst_case", f"Given {' and '.join(causes)}, {limit.name} could be {reach}.")
    if sum(group.share for group in results.groups if group.key is None) >= _MANY_UNKNOWN:
        yield from about_unknown_rows(limit, results, "doubt")
    for name, share in contested_shares(limit, results).items():
        if not share:
            yield doubt(
                "groups_never_compete",
                f"No query holds both {name!r} and another group, so they never compete.",
            )


def contested_shares(limit: Limit, results: Results) -> dict[str, float]:
    """Return the share of each group's rows whose query also holds another group.

    It is empty unless the limit is on a figure of places in a query.
    """
    figure, counts = FIGURES[limit.name], results.now.inputs.scores.queries
    of_places = Needs.QUERIES in figure.needs or (figure.of_decisions and results.settings.top_k)
    if not (counts and of_places and figure.between):
        return {}
    shares = zip(results.groups, counts.contested / counts.rows, strict=True)
    return {group.name: share for group, share in shares if group.key}


def about_unknown_rows(limit: Limit, results: Results, level: Level) -> Iterator[Notice]:
    with_unknown = results.sensitivity.with_unknown.get(limit.name)
    if with_unknown and replace(limit, found=with_unknown).verdict == "fail":
        yield Notice(
            "unknown_rows_differ",
            f"The {count_of(results.unknown_group_rows)} with no group are in no gap, and are "
            f"treated unlike the rest: as a group they make {limit.name} {with_unknown}. If they "
            "belong mostly to one group, its figures are wrong; if not, filter them out.",
            level,
        )
