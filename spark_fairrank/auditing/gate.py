"""The gate: pass only when a figure's whole interval is on the good side of a limit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from spark_fairrank.auditing.evidence import Needs
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.intervals import Estimate
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError

_NEEDED = {
    Needs.SCORES: "scores",
    Needs.LABELS: "labels",
    Needs.DECISIONS: "decisions (decisionCol, probabilityCol, threshold or a thresholds model)",
    Needs.MODEL: "a model",
    Needs.COIN: "thresholds for its method",
}
_EXIT_STATUS = {"pass": 0, "fail": 3, "too little data": 4}


def check_gate_names(names: Iterable[str]) -> None:
    for name in names:
        checks.one_of(*FIGURES)("A gate's figure", name)


def figure_named(figures: Mapping[str, Estimate], name: str) -> Estimate:
    if name not in figures:
        needed = " and ".join(_NEEDED[need] for need in FIGURES[name].needs)
        raise FairRankError(f"This audit has no figure {name!r}, which needs {needed}.")
    return figures[name]


@dataclass(frozen=True)
class Limit:
    """``side`` is where the figure must not be: "above" or "below" the limit."""

    name: str
    side: str
    limit: float
    found: Estimate

    @property
    def verdict(self) -> str:
        low, high = self.found.low, self.found.high
        if high <= self.limit if self.side == "above" else low >= self.limit:
            return "pass"
        if low > self.limit if self.side == "above" else high < self.limit:
            return "fail"
        return "too little data"

    def __str__(self) -> str:
        found = f"{self.name} is {self.found}"
        return f"{self.verdict}: {found}, and must not be {self.side} {self.limit:g}"


@dataclass(frozen=True)
class Gate:
    """The verdict of ``Audit.gate``. It is true when it passes."""

    _limits: tuple[Limit, ...]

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
    figures: Mapping[str, Estimate],
    fail_above: Mapping[str, float],
    fail_below: Mapping[str, float],
) -> Gate:
    check_gate_names([*fail_above, *fail_below])
    limits = [
        Limit(
            name, side, checks.number()(f"The limit on {name}", limit), figure_named(figures, name)
        )
        for side, given in (("above", fail_above), ("below", fail_below))
        for name, limit in given.items()
    ]
    return Gate(tuple(limits))
