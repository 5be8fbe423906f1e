"""Judges an audit against limits, and records the gate for its JSON."""

import json
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from spark_fairrank.auditing.analysis.caveats import notes_about_missing
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments, figure_in
from spark_fairrank.auditing.analysis.unevenness import ALONE
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.gate.cautions import cautions
from spark_fairrank.auditing.gate.each_segment import judge_each
from spark_fairrank.auditing.gate.limits import Limit, figure_named
from spark_fairrank.auditing.gate.missing_values import excused, own_doubts, stray_groups
from spark_fairrank.auditing.gate.reasons import explained
from spark_fairrank.auditing.gate.segments_together import check_averaged, judge_together
from spark_fairrank.auditing.gate.small_groups import judge_groups
from spark_fairrank.auditing.gate.verdict import Gate
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.core.notices import Notice, across_segments, announce


class Terms:
    """What a gate was asked for. Making one checks all that needs no rows."""

    def __init__(
        self,
        is_segmented: bool,
        fail_above: Mapping[str, float] | None = None,
        fail_below: Mapping[str, float] | None = None,
        segments: str = "each",
        min_group_share: float | None = None,
    ) -> None:
        self.limits = [
            Limit(
                checks.one_of(*FIGURES)("A gate's figure", name),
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
    if segments:
        way = judge_together if terms.together else judge_each
        judged = list(way(results, segments, asked, share))
    else:
        doubts = own_doubts(results, ALONE, stray_groups(results, share))
        judged = [judge_groups(results.view, limit, doubts, share) for limit in asked]
    said = list(cautions(judged, results, segments))
    if strays := stray_groups(results, share):
        said += [((), each) for each in excused(results, own_doubts(results, ALONE, strays))]
    own = tuple(across_segments(said))
    announce(own)
    inherited = (n for n in audit_notices if n.level == "warning" or n.code == "not_selected")
    return Gate(
        tuple(explained(judged)),
        own,
        (*inherited, *notes_about_missing(results)),
        any(each.model_as_fitted for each in (results, *parts)),
        len(parts) if terms.together else 0,
        terms.min_group_share,
        _audited(asked, results, segments),
    )


def _audited(limits: Sequence[Limit], results: Results, segments: Segments) -> str:
    names = sorted({limit.name for limit in limits})
    parts = (segments or {(): results}).items()
    found = [(key, figure_in(part, name)) for key, part in parts for name in names]
    return sha256(json.dumps(jsonable(found)).encode()).hexdigest()


def check_judged(gate: Gate, results: Results, segments: Segments) -> None:
    """Refuse a gate that judged another audit, since a report must not show its verdict."""
    if gate._audited != _audited(gate._limits, results, segments):
        raise FairRankError("This gate judged another audit. Call gate() on this one.")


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
