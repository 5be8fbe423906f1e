"""The gate: pass only when a figure's whole interval is on the good side of a limit."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from spark_fairrank.auditing.doubts import Doubt
from spark_fairrank.auditing.evidence import Needs
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.findings import Findings
from spark_fairrank.auditing.intervals import Estimate
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, warn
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
class Limit:
    """``side`` is where the figure must not be: "above" or "below" the limit."""

    name: str
    side: str
    limit: float
    found: Estimate
    doubts: tuple[Doubt, ...] = ()

    def allows(self, value: float) -> bool:
        return value <= self.limit if self.side == "above" else value >= self.limit

    @property
    def verdict(self) -> str:
        ends = {self.allows(self.found.low), self.allows(self.found.high)}
        if not self.found.defined or any(doubt.of_labels for doubt in self.doubts):
            return "too little data"
        if ends == {False}:
            return "fail"
        return "pass" if ends == {True} and not self.doubts else "too little data"

    def __str__(self) -> str:
        found = f"{self.name} is {self.found}, and must not be {self.side} {self.limit:g}"
        return ". ".join([f"{self.verdict}: {found}", *(d.cause.rstrip(".") for d in self.doubts)])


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
        Limit(
            name,
            side,
            checks.number()(f"The limit on {name}", limit),
            figure_named(findings.now.figures, name),
            tuple(doubt for doubt in findings.doubts if doubt.touches(FIGURES[name])),
        )
        for side, given in (("above", fail_above), ("below", fail_below))
        for name, limit in given.items()
    )
    cautions = tuple(text for limit in limits for text in _cautions(limit, findings))
    for text in cautions:
        warn(text)
    return Gate(limits, cautions, findings.levelled_from is not None)


def _cautions(limit: Limit, findings: Findings) -> Iterator[str]:
    """Ways in which a pass may not mean what was intended."""
    figure, other = FIGURES[limit.name], findings.other_reading.get(limit.name)
    if limit.allows(0) and limit.allows(1):
        yield f"{limit.name} lies from 0 to 1, so it is never {limit.side} {limit.limit:g}."
    elif limit.name.endswith(("_gap", "_ratio")) and figure.higher_is_better == (
        limit.side == "above"
    ):
        yield (
            f"This limit fails when {limit.name} is {limit.side} {limit.limit:g}, which is the "
            "fair side. Did you mean to swap fail_above and fail_below?"
        )
    elif other and other.defined and not limit.allows(other.value) and limit.verdict != "fail":
        yield (
            f"{limit.name} takes being selected as good. If it is bad for the person, as a decline "
            f"or a fraud hold is, the ratio is {other}, {limit.side} {limit.limit:g}. Set "
            "adverse=True, or adverse=False to confirm that it is good."
        )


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
