"""The gate. It passes only when each figure's whole interval is on the good side of its limit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby

from spark_fairrank.auditing import notebook
from spark_fairrank.auditing.analysis.caveats import POOLED_AS_ONE
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments, figure_in
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.gate.cautions import cautions
from spark_fairrank.auditing.gate.limits import (
    Limit,
    Verdict,
    figure_named,
    limit_beside_segments,
    limit_in_segment,
    limit_on,
)
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, count_of, listing
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.core.notices import Notice, across_segments, announce, gravest_first
from spark_fairrank.core.rows.canonical import GroupKey, group_name

_EXIT_STATUS = {"pass": 0, "fail": 3, "too little data": 4}
_COLOURS = {"pass": "#009e73", "fail": "#d55e00", "too little data": "#e69f00"}
_MOST_SHOWN = 12


def check_gate_names(names: Iterable[str]) -> None:
    for name in names:
        checks.one_of(*FIGURES)("A gate's figure", name)


@dataclass(frozen=True)
class Gate:
    """Hold the verdict of ``Audit.gate``. A gate is true when it passes.

    Examples
    --------
    >>> from spark_fairrank import datasets, local
    >>> loans = datasets.lending()
    >>> result = local.audit(loans, label_col="repaid", group_cols=["group"], threshold=0.5)
    >>> if not result.gate(fail_below={"impact_ratio": 0.8}):
    ...     print("Do not ship.")
    Do not ship.
    """

    _limits: tuple[Limit, ...]
    # The gate's own warnings, and those of the audit that it judged.
    _cautions: tuple[Notice, ...] = ()
    _audit_warnings: tuple[Notice, ...] = ()
    _levelled: bool = False
    _date: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)

    @property
    def verdict(self) -> Verdict:
        """One of "pass", "fail" and "too little data". A failure outweighs any doubt.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> result = local.audit(loans, label_col="repaid", group_cols=["group"], threshold=0.5)
        >>> result.gate(fail_below={"impact_ratio": 0.8}).verdict
        'fail'
        """
        return _worst(self._limits)

    @property
    def _by_segment(self) -> dict[GroupKey, str]:
        own = groupby(self._limits, key=lambda limit: limit.segment)
        return {segment: _worst(limits) for segment, limits in own if segment}

    @property
    def _notable(self) -> list[Limit]:
        """Of many segments' limits, the first that fail or else do not pass."""
        if not self._by_segment:
            return list(self._limits)
        stopped = (limit for limit in self._limits if limit.verdict != "pass")
        return sorted(stopped, key=lambda limit: limit.verdict != "fail")[:_MOST_SHOWN]

    @property
    def _segment_lines(self) -> list[str]:
        """Which segments have each verdict."""
        verdicts, lines = self._by_segment, []
        for verdict, most in (("fail", len(verdicts)), ("too little data", 8), ("pass", 0)):
            if names := [group_name(key) for key, own in verdicts.items() if own == verdict]:
                count = f"{verdict} in {len(names):,} of {count_of(len(verdicts), 'segment')}"
                lines.append(f"{count}: {listing(names, most)}" if most else count)
        return lines

    @property
    def _notices(self) -> list[Notice]:
        doubts = across_segments((lim.segment, each) for lim in self._limits for each in lim.doubts)
        pooled = [POOLED_AS_ONE] if self._levelled else []
        return gravest_first([*doubts, *self._cautions, *self._audit_warnings, *pooled])

    @property
    def notices(self) -> list[Json]:
        """The doubts that hold a limit back, the gate's warnings, and the audit's warnings.

        Each is a dict with a stable ``code``, a plain ``text`` and a ``level``: "doubt",
        "warning" or "note". One about segments also lists them, as ``segments``.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> result = local.audit(loans, label_col="repaid", group_cols=["group"], threshold=0.5)
        >>> [notice["code"] for notice in result.gate(fail_above={"tpr_gap": 5}).notices]
        ['limit_cannot_fail']
        """
        return [notice.to_dict() for notice in self._notices]

    @property
    def _lines(self) -> list[str]:
        # A limit's line has its doubts already, unless they are merged across segments.
        shown = {doubt for limit in self._notable for doubt in limit.doubts}
        notices = (notice for notice in self._notices if notice not in shown)
        return [*self._segment_lines, *map(str, self._notable), *map(str, notices)]

    @property
    def passed(self) -> bool:
        """Whether the verdict is "pass".

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> result = local.audit(loans, label_col="repaid", group_cols=["group"], threshold=0.5)
        >>> result.gate(fail_below={"impact_ratio": 0.8}).passed
        False
        """
        return self.verdict == "pass"

    @property
    def exit_status(self) -> int:
        """The status for a job to exit with: 0 for a pass, 3 for a failure, 4 for too little data.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> result = local.audit(loans, label_col="repaid", group_cols=["group"], threshold=0.5)
        >>> result.gate(fail_below={"impact_ratio": 0.8}).exit_status
        3
        """
        return _EXIT_STATUS[self.verdict]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n  ".join([f"Gate: {self.verdict}", *self._lines])

    def __repr__(self) -> str:
        figures = list(dict.fromkeys(limit.name for limit in self._limits))
        return f"Gate(verdict={self.verdict!r}, figures={figures})"

    def _repr_html_(self) -> str:
        return notebook.card(f"Gate: {self.verdict}", self._lines, colour=_COLOURS[self.verdict])


def _worst(limits: Iterable[Limit]) -> Verdict:
    verdicts = {limit.verdict for limit in limits}
    if "fail" in verdicts:
        return "fail"
    return "too little data" if "too little data" in verdicts else "pass"


def judge(
    results: Results,
    segments: Segments,
    audit_notices: Iterable[Notice],
    fail_above: Mapping[str, float],
    fail_below: Mapping[str, float],
) -> Gate:
    """Judge the limits. With segments, each segment is judged, and the whole table is not."""
    check_gate_names([*fail_above, *fail_below])
    asked = [
        (name, side, checks.number()(f"The limit on {name}", limit))
        for side, given in (("above", fail_above), ("below", fail_below))
        for name, limit in given.items()
    ]
    parts = list(filter(None, segments.values()))
    if segments:
        for name, *_ in asked:
            having = (part.now.figures for part in parts if name in part.now.figures)
            figure_named(next(having, {}), name)
        limits = [limit_in_segment(segments, key, *each) for key in segments for each in asked]
        limits += [limit for each in asked for limit in limit_beside_segments(results, *each)]
    else:
        limits = [limit_on(results, *each) for each in asked]
    own = tuple(across_segments(cautions(limits, results, segments)))
    announce(own)
    inherited = tuple(notice for notice in audit_notices if notice.level == "warning")
    return Gate(
        tuple(limits), own, inherited, any(each.model_as_fitted for each in (results, *parts))
    )


def record_of(gate: Gate) -> Json:
    """Describe the gate for an audit's JSON."""
    limits = [
        {
            **({"segment": list(limit.segment)} if limit.segment else {}),
            "figure": limit.name,
            f"fail_{limit.side}": limit.limit,
            **jsonable(limit.found),
            "verdict": limit.verdict,
            "doubts": [doubt.text for doubt in limit.doubts],
        }
        for limit in gate._limits
    ]
    return {
        "verdict": gate.verdict,
        "passed": gate.passed,
        "date": gate._date.isoformat(timespec="seconds"),
        "levelled": gate._levelled,
        "limits": limits,
        "warnings": [notice.text for notice in gate._cautions],
        "notices": gate.notices,
    }


def check_judged(gate: Gate, results: Results, segments: Segments) -> None:
    """Refuse a gate that judged another audit, since a report must not show its verdict."""
    judged = segments or {(): results}
    others = bool(gate._limits) and set(gate._by_segment) != set(segments)
    found = (jsonable(figure_in(judged.get(limit.segment), limit.name)) for limit in gate._limits)
    if others or list(found) != [jsonable(limit.found) for limit in gate._limits]:
        raise FairRankError("This gate judged another audit. Call gate() on this one.")
