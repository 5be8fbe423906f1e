"""The gate: pass only when a figure's whole interval is on the good side of a limit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError

_LABELS, _DECISIONS = (
    "labels",
    "decisions (decisionCol, probabilityCol, threshold or a thresholds model)",
)
# Each figure that an audit can have, and what it takes.
NEEDS = {
    "auc": _LABELS,
    "xauc_gap": _LABELS,
    "prf_gap": _LABELS,
    "above_median_ratio": "scores",
    "selection_rate": _DECISIONS,
    "selection_rate_gap": _DECISIONS,
    "impact_ratio": _DECISIONS,
    "tpr_gap": f"{_LABELS} and {_DECISIONS}",
    "fpr_gap": f"{_LABELS} and {_DECISIONS}",
    "equalized_odds_gap": f"{_LABELS} and {_DECISIONS}",
    "error_rate": f"{_LABELS} and {_DECISIONS}",
    "coin_share": "a thresholds model",
    "score_drift": "a model",
    "share_drift": "a model",
}
MODEL_FIGURES = ("coin_share", "score_drift", "share_drift")
_EXIT_STATUS = {"pass": 0, "fail": 3, "too little data": 4}


def check_gate_names(names: Iterable[str]) -> None:
    for name in names:
        checks.one_of(*NEEDS)("A gate's figure", name)


def figure_named(figures: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    if name not in figures:
        raise FairRankError(f"This audit has no figure {name!r}, which needs {NEEDS[name]}.")
    return figures[name]


def figure_text(figure: Mapping[str, Any]) -> str:
    if figure["value"] is None:
        return "undefined"
    return f"{figure['value']:.4f} ({figure['low']:.4f} to {figure['high']:.4f})"


@dataclass(frozen=True)
class Limit:
    """``side`` is where the figure must not be: "above" or "below" the limit."""

    name: str
    side: str
    limit: float
    figure: Mapping[str, Any]

    @property
    def verdict(self) -> str:
        if self.figure["value"] is None:
            return "too little data"
        low, high = self.figure["low"], self.figure["high"]
        if high <= self.limit if self.side == "above" else low >= self.limit:
            return "pass"
        if low > self.limit if self.side == "above" else high < self.limit:
            return "fail"
        return "too little data"

    def __str__(self) -> str:
        found = f"{self.name} is {figure_text(self.figure)}"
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
    figures: Mapping[str, Any], fail_above: Mapping[str, float], fail_below: Mapping[str, float]
) -> Gate:
    check_gate_names([*fail_above, *fail_below])
    return Gate(
        tuple(
            Limit(
                name,
                side,
                checks.number()(f"The limit on {name}", limit),
                figure_named(figures, name),
            )
            for side, limits in (("above", fail_above), ("below", fail_below))
            for name, limit in limits.items()
        )
    )
