"""A gate as its result's JSON records it."""

from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.gate.limits import Limit
from spark_fairrank.gate.verdict import Gate


def record_of(gate: Gate) -> Json:
    """Describe the gate for an audit's JSON."""
    return {
        "verdict": gate.verdict,
        "passed": gate.passed,
        "date": gate._date.isoformat(timespec="seconds"),
        "levelled": gate._levelled,
        "segments": "together" if gate._together else "each",
        "min_group_share": gate._min_group_share,
        "as_of": gate._as_of and gate._as_of.isoformat().removesuffix("T00:00:00"),
        "max_lag_days": gate._max_lag_days,
        "accept": list(gate._accept),
        "basis": gate._basis,
        "limits": list(map(_limit_record, gate._limits)),
        "warnings": [notice.text for notice in gate._own_notices if notice.level == "warning"],
        "notices": gate.notices,
    }


def _limit_record(limit: Limit) -> Json:
    where: Json = {
        "segment": list(limit.segment),
        "latest": limit.latest,
        "averaged": limit.averaged,
    }
    where["contested"] = limit.contested
    why = {
        "pair": limit.pair and [limit.pair.behind, limit.pair.ahead],
        "group": limit.group,
        "score_col": limit.worst and limit.worst.behind,
        "small_groups": list(limit.small.names),
        "hidden_groups": list(limit.hidden),
        "withheld": limit.withheld,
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
