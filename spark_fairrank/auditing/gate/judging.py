"""Judges an audit against limits, and records the gate for its JSON."""

import json
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from spark_fairrank.auditing.analysis.caveats import notes_about_missing
from spark_fairrank.auditing.analysis.query_notices import (
    UNLOGGED_CANDIDATES,
    about_queries_left_out,
)
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.unevenness import ALONE
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.figures.queries import NDCG
from spark_fairrank.auditing.gate.cautions import cautions
from spark_fairrank.auditing.gate.each_segment import judge_each
from spark_fairrank.auditing.gate.limits import Limit, figure_named
from spark_fairrank.auditing.gate.missing_values import excused, own_doubts, stray_groups
from spark_fairrank.auditing.gate.reasons import explained
from spark_fairrank.auditing.gate.segments_together import check_averaged, judge_together
from spark_fairrank.auditing.gate.small_groups import judge_groups
from spark_fairrank.auditing.gate.verdict import Gate
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.core.notices import Notice, across_segments, announce
from spark_fairrank.core.rows.canonical import GroupKey


class Terms:
    """What a gate was asked for. Making one checks all that needs no rows."""

    def __init__(
        self,
        is_segmented: bool,
        fail_above: Mapping[str, float] | None = None,
        fail_below: Mapping[str, float] | None = None,
        segments: str = "each",
        min_group_share: float | None = None,
        figures: Iterable[str] = FIGURES,
    ) -> None:
        self.limits = [
            Limit(
                checks.one_of(*figures)("A gate's figure", name),
                side,
                checks.number()(f"The limit on {name}", limit),
            )
            for side, given in (("above", fail_above), ("below", fail_below))
            for name, limit in (given or {}).items()
        ]
        self.together = checks.one_of("each", "together")("segments", segments) == "together"
        if self.together and not is_segmented:
            raise FairRankError(
                "This audit has no segments to judge together. Set segmentCols, such as the day."
            )
        if self.together:
            check_averaged([limit.name for limit in self.limits])
        self.min_group_share = None
        if min_group_share is not None:
            self.min_group_share = checks.number(0, 0.5)("min_group_share", min_group_share)


def judge(
    results: Results, segments: Segments, audit_notices: Iterable[Notice], terms: Terms
) -> Gate:
    asked, share, parts = (
        terms.limits,
        terms.min_group_share or 0,
        list(filter(None, segments.values())),
    )
    for limit in asked:
        having = (own.now.figures for own in parts or [results] if limit.name in own.now.figures)
        figure_named(next(having, {}), limit.name)
    doubts = own_doubts(results, ALONE, stray_groups(results, share))
    if segments:
        way = judge_together if terms.together else judge_each
        judged = list(way(results, segments, asked, share))
    else:
        judged = [judge_groups(results.view, limit, doubts, share) for limit in asked]
    said = list(cautions(judged, results, segments))
    said += [((), each) for each in excused(results.doubts, doubts)]
    own = tuple(across_segments(said))
    announce(own)
    missing = list(notes_about_missing(results))
    if any(limit.figure is NDCG for limit in asked):
        missing += about_queries_left_out(results.now.inputs)
    if results.settings.rank_col and all(limit.verdict == "pass" for limit, *_ in judged):
        missing.append(UNLOGGED_CANDIDATES)
    return Gate(
        tuple(explained(judged)),
        own,
        (*bearing_on_a_gate(audit_notices), *missing),
        any(each.model_as_fitted for each in (results, *parts)),
        len(parts) if terms.together else 0,
        terms.min_group_share,
        fingerprint(asked, figures_of(results, segments)),
    )


def bearing_on_a_gate(notices: Iterable[Notice]) -> list[Notice]:
    return [each for each in notices if each.level == "warning" or each.code == "not_selected"]


def figures_of(results: Results, segments: Segments) -> dict[GroupKey, Mapping[str, Estimate]]:
    return {
        key: part.now.figures if part else {} for key, part in (segments or {(): results}).items()
    }


def fingerprint(limits: Sequence[Limit], figures: Mapping[GroupKey, Mapping[str, Estimate]]) -> str:
    """Digest the limited figures of each segment, by which a gate knows what it judged."""
    names = sorted({limit.name for limit in limits})
    found = [(key, own.get(name, Estimate())) for key, own in figures.items() for name in names]
    return sha256(json.dumps(jsonable(found)).encode()).hexdigest()


def record_of(gate: Gate) -> Json:
    """Describe the gate for an audit's JSON."""
    return {
        "verdict": gate.verdict,
        "passed": gate.passed,
        "date": gate._date.isoformat(timespec="seconds"),
        "levelled": gate._levelled,
        "segments": "together" if gate._together else "each",
        "min_group_share": gate._min_group_share,
        "limits": list(map(_limit_record, gate._limits)),
        "warnings": [notice.text for notice in gate._cautions if notice.level != "note"],
        "notices": gate.notices,
    }


def _limit_record(limit: Limit) -> Json:
    where = {"segment": list(limit.segment), "latest": limit.latest, "averaged": limit.averaged}
    why = {
        "pair": limit.pair and [limit.pair.behind, limit.pair.ahead],
        "group": limit.group,
        "small_groups": list(limit.small_groups),
        "reason": limit.reason,
        "more_rows": limit.more_rows,
    }
    return {
        **{name: value for name, value in where.items() if value},
        "figure": limit.name,
        f"fail_{limit.side}": limit.limit,
        **jsonable(limit.found),
        "verdict": limit.verdict,
        "doubts": [doubt.text for doubt in limit.doubts],
        **{name: value for name, value in why.items() if value},
    }
