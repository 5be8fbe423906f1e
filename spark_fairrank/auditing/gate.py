"""The gate: pass only when a figure's whole interval is on the good side of a limit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from spark_fairrank.auditing.doubts import Doubt
from spark_fairrank.auditing.evidence import Needs
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.findings import Findings
from spark_fairrank.auditing.intervals import Estimate
from spark_fairrank.auditing.limits import Limit, cautions
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, count_of, warn
from spark_fairrank.core.json_values import Json, jsonable

_NEEDED = {
    Needs.SCORES: "scores",
    Needs.LABELS: "labels",
    Needs.DECISIONS: "decisions (decisionCol, probabilityCol, threshold or a thresholds model)",
    Needs.MODEL: "a model",
    Needs.COIN: "a thresholds model",
}
_EXIT_STATUS = {"pass": 0, "fail": 3, "too little data": 4}


def check_gate_names(names: Iterable[str]) -> None:
    for name in names:
        checks.one_of(*FIGURES)("A gate's figure", name)


def figure_named(figures: Mapping[str, Estimate], name: str) -> Estimate:
    if name not in figures:
        needs = Needs.COIN if Needs.COIN in FIGURES[name].needs else FIGURES[name].needs
        needed = " and ".join(_NEEDED[need] for need in needs)
        raise FairRankError(f"This audit has no figure {name!r}, which needs {needed}.")
    return figures[name]


@dataclass(frozen=True)
class Gate:
    """The verdict of ``Audit.gate``. It is true when it passes."""

    _limits: tuple[Limit, ...]
    _warnings: tuple[str, ...] = ()
    _levelled: bool = False
    _date: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)

    @property
    def verdict(self) -> str:
        """One of "pass", "fail" and "too little data". A failure outweighs any doubt."""
        verdicts = {limit.verdict for limit in self._limits}
        return next((v for v in ("fail", "too little data") if v in verdicts), "pass")

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUS[self.verdict]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join([f"Gate: {self.verdict}", *(f"  {limit}" for limit in self._limits)])


def judge(
    findings: Findings, fail_above: Mapping[str, float], fail_below: Mapping[str, float]
) -> Gate:
    check_gate_names([*fail_above, *fail_below])
    limits = tuple(
        _limit(findings, name, side, checks.number()(f"The limit on {name}", limit))
        for side, given in (("above", fail_above), ("below", fail_below))
        for name, limit in given.items()
    )
    said = tuple(dict.fromkeys(cautions(limits, findings)))
    for text in said:
        warn(text)
    return Gate(limits, said, findings.levelled_from is not None)


def _limit(findings: Findings, name: str, side: str, bound: float) -> Limit:
    doubts = tuple(doubt for doubt in findings.doubts if doubt.touches(FIGURES[name]))
    limit = Limit(name, side, bound, figure_named(findings.now.figures, name), doubts)
    worst = findings.readings.at_worst.get(name, limit.found)
    if limit.verdict != "pass" or replace(limit, found=worst).verdict == "pass":
        return limit
    lost = count_of(sum(findings.left_out.values()), "invalid row")
    causes = [f"the {lost} left out"] if findings.left_out else []
    causes += ["a few heavy rows"] if findings.settings.weight_col else []
    reach = f"anywhere from {worst.low:.4f} to {worst.high:.4f}"
    return replace(limit, doubts=(Doubt(f"Given {' and '.join(causes)}, it could be {reach}."),))


def record_of(gate: Gate) -> Json:
    """The gate as an audit's JSON holds it."""
    limits = [
        {
            "figure": limit.name,
            f"fail_{limit.side}": limit.limit,
            **jsonable(limit.found),
            "verdict": limit.verdict,
            "doubts": [doubt.cause for doubt in limit.doubts],
        }
        for limit in gate._limits
    ]
    return {
        "verdict": gate.verdict,
        "passed": gate.passed,
        "date": gate._date.isoformat(timespec="seconds"),
        "levelled": gate._levelled,
        "limits": limits,
        "warnings": list(gate._warnings),
    }


def check_judged(gate: object, findings: Findings, levelled: Findings) -> None:
    """A report must not show the verdict on some other audit."""
    if not isinstance(gate, Gate):
        raise FairRankError(f"gate must be what Audit.gate returns, not {type(gate).__name__}.")
    figures = (levelled if gate._levelled else findings).now.figures
    if any(jsonable(limit.found) != jsonable(figures.get(limit.name)) for limit in gate._limits):
        raise FairRankError("This gate judged another audit. Call gate() on this one.")
