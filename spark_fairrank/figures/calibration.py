"""Whether a score is the chance of being positive, in every group."""

from collections.abc import Callable
from typing import TypeVar

from spark_fairrank.core.scores.calibration import Band
from spark_fairrank.figures import words
from spark_fairrank.figures.declaration import Figure, GroupFigure
from spark_fairrank.figures.inputs import FigureInputs, Needs
from spark_fairrank.stats.intervals import Estimate
from spark_fairrank.stats.miscounts import Miscount

Value = TypeVar("Value")
_BOTH = Needs.SCORES | Needs.LABELS


def band_text(band: Band) -> str:
    """Say where a group is off, and how: "between scores 0.2 and 0.5, 340 positives were ..."."""
    spell = words.score if f"{band.low:.2g}" == f"{band.high:.2g}" else "{:.2g}".format
    where = f"between scores {spell(band.low)} and {spell(band.high)}"
    if band.low == band.high:
        where = f"at the score {spell(band.low)}"
    expected, observed = words.amount(band.expected), words.amount(band.observed)
    return f"{where}, {expected} positives were expected and {observed} seen"


def _each(inputs: FigureInputs, find: Callable[[Miscount], Value], undefined: Value) -> list[Value]:
    return [find(own) if own else undefined for own in inputs.miscounts.groups]


def _binning_error(inputs: FigureInputs) -> float:
    groups, known = inputs.miscounts
    found = (
        own
        for own, is_known in zip(groups, known, strict=True)
        if own and (own.flipped or own).expected and is_known
    )
    exact = (
        own.gap(inputs.level._replace(rows_times=float("inf"))) for own in found if any(own.error)
    )
    return max((gap.high - gap.value for gap in exact), default=0.0)


OWN_CALIBRATION_GAP = GroupFigure(
    "calibration_gap",
    _BOTH,
    lambda inputs: _each(inputs, lambda own: own.gap(inputs.level), Estimate()),
    "Calibration",
    "Calibration gap",
)
OBSERVED_RATIO = GroupFigure(
    "observed_ratio",
    _BOTH,
    lambda inputs: _each(inputs, lambda own: own.ratio(inputs.level), Estimate()),
    "Calibration",
    "Observed over expected",
)
WORST_BAND: GroupFigure[Band | None] = GroupFigure(
    "worst_band",
    _BOTH,
    lambda inputs: _each(inputs, lambda own: own.band, None),
    "Calibration",
    "Largest miscount",
    lambda band: band_text(band) if band else words.UNDEFINED,
)
CALIBRATION_GAP = Figure(
    "calibration_gap",
    "Calibration gap",
    "The largest miscount of a group's positives in any band of scores, over the number of its "
    "rarer outcome that all its scores expect. It may be over 1.",
    _BOTH,
    lambda inputs: inputs.miscounts.worst(inputs.level),
    miscounts=lambda inputs: inputs.miscounts,
    averaged=True,
    most=float("inf"),
    binning_error=_binning_error,
)
