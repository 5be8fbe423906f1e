"""What a model does to the audited rows, and how far they have drifted since its fit."""

from collections.abc import Callable
from typing import Any

from spark_fairrank.figures import words
from spark_fairrank.figures.declaration import Figure, GroupFigure
from spark_fairrank.figures.inputs import FigureInputs, Needs
from spark_fairrank.stats.intervals import Estimate


def _effect(
    name: str,
    title: str,
    compute: Callable[[FigureInputs], Any],
    spell: Callable[[float], str] = words.percent,
    needs: Needs = Needs.MODEL,
) -> GroupFigure[float]:
    return GroupFigure(name, needs, compute, "Who gains, who loses, and drift", title, spell)


GAIN = _effect("gain", "Gain", lambda inputs: inputs.adjustment.gains)
LOSE = _effect("lose", "Lose", lambda inputs: inputs.adjustment.losses)
OWN_COIN_SHARE = _effect(
    "coin_share",
    "Decided by coin",
    lambda inputs: inputs.tossed.rate().values,
    needs=Needs.MODEL | Needs.COIN,
)
SHARE_AT_FIT = _effect(
    "share_at_fit", "Share at fit", lambda inputs: inputs.adjustment.drift.share_at_fit
)
SHARE_CHANGE = _effect(
    "share_change",
    "Change in share",
    lambda inputs: inputs.adjustment.drift.share_changes.values,
    words.points,
)
OWN_SCORE_DRIFT = _effect(
    "score_drift",
    "Score drift",
    lambda inputs: inputs.adjustment.drift.largest_score_move,
    words.number,
)


def _paired(
    name: str,
    title: str,
    compute: Callable[[FigureInputs], list[Estimate]],
    needs: Needs = Needs.MODEL,
) -> GroupFigure[Estimate]:
    needed = needs | Needs.MODEL | Needs.EARLIER
    return GroupFigure(name, needed, compute, "Against the earlier decisions", title)


NEWLY_SELECTED = _paired(
    "newly_selected",
    "Newly selected",
    lambda inputs: inputs.each(inputs.paired.newly_selected.rate()),
)
NEWLY_REJECTED = _paired(
    "newly_rejected",
    "Newly not selected",
    lambda inputs: inputs.each(inputs.paired.newly_rejected.rate()),
)
SELECTION_RATE_CHANGE = _paired(
    "selection_rate_change",
    "Change in selection rate",
    lambda inputs: inputs.paired.change_in("selection_rate", inputs.level),
)
TPR_CHANGE = _paired(
    "tpr_change",
    "Change in TPR",
    lambda inputs: inputs.paired.change_in("tpr", inputs.level),
    Needs.LABELS,
)
FPR_CHANGE = _paired(
    "fpr_change",
    "Change in FPR",
    lambda inputs: inputs.paired.change_in("fpr", inputs.level),
    Needs.LABELS,
)

COIN_SHARE = Figure(
    "coin_share",
    "Decided by coin",
    "The share of rows in a band where chance decides.",
    Needs.MODEL | Needs.COIN,
    lambda inputs: inputs.each(inputs.tossed.overall)[0],
)
SCORE_DRIFT = Figure(
    "score_drift",
    "Score drift",
    "The largest move of a group's scores since the fit.",
    Needs.MODEL,
    lambda inputs: inputs.largest(inputs.adjustment.drift.score_moves),
)
SHARE_DRIFT = Figure(
    "share_drift",
    "Share drift",
    "The largest change in a group's share since the fit.",
    Needs.MODEL,
    lambda inputs: inputs.largest(inputs.adjustment.drift.share_changes),
)
