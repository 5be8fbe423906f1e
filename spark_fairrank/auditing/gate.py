"""The gate: pass only when a figure's whole interval is on the good side of a limit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.findings import Findings
from spark_fairrank.auditing.limits import Limit, cautions, limit_on
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, warn
from spark_fairrank.core.json_values import Json, jsonable

_EXIT_STATUS = {"pass": 0, "fail": 3, "too little data": 4}


def check_gate_names(names: Iterable[str]) -> None:
    for name in names:
        checks.one_of(*FIGURES)("A gate's figure", name)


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
        limit_on(findings, name, side, checks.number()(f"The limit on {name}", limit))
        for side, given in (("above", fail_above), ("below", fail_below))
        for name, limit in given.items()
    )
    said = tuple(dict.fromkeys(cautions(limits, findings)))
    for text in said:
        warn(text)
    return Gate(limits, said, findings.levelled_from is not None)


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
