"""The gate. It passes only when each figure's whole interval is on the good side of its limit."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from spark_fairrank.core import notebook
from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.core.json_values import Json
from spark_fairrank.core.lines import joined
from spark_fairrank.core.notices import Notice, across_segments, gravest_first
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.evidence.small_groups import Comparing, Gated
from spark_fairrank.figures.bounds import Verdict
from spark_fairrank.gate.limits import Limit

_EXIT_STATUS = {"pass": 0, "fail": 3, "too little data": 4}
_COLOURS = {"pass": "#009e73", "fail": "#d55e00", "too little data": "#e69f00"}
_MOST_SHOWN = 12


@dataclass(frozen=True)
class Gate:
    """Hold the verdict of a result's ``gate``. A gate is true when it passes.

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
    # The gate's own notices, and those of the audit that bear on its verdict.
    _own_notices: tuple[Notice, ...] = ()
    _audit_notices: tuple[Notice, ...] = ()
    _levelled: bool = False
    # The number of segments that were judged together, if they were.
    _together: int = 0
    _min_group_share: float | None = None
    _as_of: datetime | None = None
    _max_lag_days: float | None = None
    _accept: tuple[str, ...] = ()
    # What the verdict is of: its dates, weights, independent unit and favourable decision.
    _basis: str = ""
    # The audit's own values of the limited figures, to know that audit by.
    _audited: str = ""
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
        return worst_of(self._limits)

    @property
    def _by_segment(self) -> dict[GroupKey, str]:
        return {segment: worst_of(own) for segment, own in self._by_rows.items() if segment}

    def _comparing(self, segment: GroupKey = ()) -> Comparing:
        """Which groups a result must compare in these rows, so as to show the gate's figures."""
        is_of_rows = not self._together and bool(segment) == any(self._by_rows)
        own = (
            limit for limit in self._by_rows.get(segment, ()) if is_of_rows and not limit.contested
        )
        gated = {
            limit.name: Gated(limit.small, limit.found if limit.found.defined else None)
            for limit in own
        }
        return Comparing(self._min_group_share or 0.0, gated)

    @cached_property
    def _by_rows(self) -> dict[GroupKey, list[Limit]]:
        own = defaultdict(list)
        for limit in self._limits:
            own[limit.segment].append(limit)
        return dict(own)

    @property
    def _notable(self) -> list[Limit]:
        """The limits on all rows, and the first of the segments' that fail or else do not pass."""
        stopped = (limit for limit in self._limits if limit.segment and limit.verdict != "pass")
        first = sorted(stopped, key=lambda limit: limit.verdict != "fail")[:_MOST_SHOWN]
        return [*(limit for limit in self._limits if not limit.segment), *first]

    @property
    def _segment_lines(self) -> list[str]:
        """Which segments have each verdict."""
        verdicts, lines = self._by_segment, []
        for verdict, most in (("fail", len(verdicts)), ("too little data", 8), ("pass", 0)):
            if names := [group_name(key) for key, own in verdicts.items() if own == verdict]:
                total = count_of(self._together or len(verdicts), "segment")
                count = f"{verdict} in {len(names):,} of {total}"
                lines.append(f"{count}: {listing(names, most)}" if most else count)
        return lines

    @property
    def _notices(self) -> list[Notice]:
        doubts = across_segments((lim.segment, each) for lim in self._limits for each in lim.doubts)
        return gravest_first([*doubts, *self._own_notices, *self._audit_notices])

    @property
    def notices(self) -> list[Json]:
        """The doubts that hold a limit back, the gate's own notices, and the audit's warnings.

        Each is a dict with a stable ``code``, a plain ``text`` and a ``level``: "doubt",
        "warning" or "note". One about segments also lists them, as ``segments``. One that
        ``accept`` lifted is a note, and has ``accepted``.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> result = local.audit(loans, label_col="repaid", group_cols=["group"], threshold=50)
        >>> [notice["code"] for notice in result.gate(fail_above={"tpr_gap": 0.05}).notices]
        ['same_decision']
        """
        return [notice.to_dict() for notice in self._notices]

    @property
    def _lines(self) -> list[str]:
        # A limit's line has its doubts already, unless they are merged across segments.
        shown = {doubt for limit in self._notable for doubt in limit.doubts}
        notices = (notice for notice in self._notices if notice not in shown)
        limits = (line for limit in self._notable for line in (str(limit), limit.reason) if line)
        averaged = f"groups are compared inside {count_of(self._together, 'segment')}, and averaged"
        if all(limit.figure.extremes for limit in self._limits):
            averaged = f"each group's rows of {count_of(self._together, 'segment')} are added up"
        return [
            *([averaged] if self._together else []),
            *self._segment_lines,
            *limits,
            *[f"The pass is of {self._basis}."] * self.passed,
            *map(str, notices),
        ]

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
        return joined([f"Gate: {self.verdict}", *self._lines])

    def __repr__(self) -> str:
        figures = list(dict.fromkeys(limit.name for limit in self._limits))
        return f"Gate(verdict={self.verdict!r}, figures={figures})"

    def _repr_html_(self) -> str:
        return notebook.card(f"Gate: {self.verdict}", self._lines, colour=_COLOURS[self.verdict])


def worst_of(limits: Iterable[Limit]) -> Verdict:
    verdicts = {limit.verdict for limit in limits}
    if "fail" in verdicts:
        return "fail"
    return "too little data" if "too little data" in verdicts else "pass"
