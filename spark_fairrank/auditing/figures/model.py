"""What a model does to the audited rows, and how far they have drifted since its fit."""

from collections.abc import Callable
from typing import Any

from spark_fairrank.auditing import words
from spark_fairrank.auditing.evidence import Evidence, Needs
from spark_fairrank.auditing.figures.declaration import Figure, GroupFigure
from spark_fairrank.auditing.intervals import Estimate


def _effect(
    name: str,
    title: str,
    compute: Callable[[Evidence], Any],
    spell: Callable[[float], str] = words.percent,
    needs: Needs = Needs.MODEL,
) -> GroupFigure[float]:
    return GroupFigure(name, needs, compute, "Who gains, who loses, and drift", title, spell)


GAIN = _effect("gain", "Gain", lambda e: e.adjustment.gains)
LOSE = _effect("lose", "Lose", lambda e: e.adjustment.losses)
OWN_COIN_SHARE = _effect(
    "coin_share",
    "Decided by coin",
    lambda e: e.tossed.rate().values,
    needs=Needs.MODEL | Needs.COIN,
)
SHARE_AT_FIT = _effect("share_at_fit", "Share at fit", lambda e: e.adjustment.drift.share_at_fit)
SHARE_CHANGE = _effect(
    "share_change",
    "Change in share",
    lambda e: e.adjustment.drift.share_changes.values,
    words.points,
)
OWN_SCORE_DRIFT = _effect(
    "score_drift", "Score drift", lambda e: e.adjustment.drift.largest_score_move, words.number
)


def _paired(
    name: str, title: str, compute: Callable[[Evidence], list[Estimate]], needs: Needs = Needs.MODEL
) -> GroupFigure[Estimate]:
    needed = needs | Needs.MODEL | Needs.EARLIER
    return GroupFigure(name, needed, compute, "Against the earlier decisions", title)


NEWLY_SELECTED = _paired(
    "newly_selected", "Newly selected", lambda e: e.each(e.paired.newly_selected.rate())
)
NEWLY_REJECTED = _paired(
    "newly_rejected", "Newly not selected", lambda e: e.each(e.paired.newly_rejected.rate())
)
SELECTION_RATE_CHANGE = _paired(
    "selection_rate_change",
    "Change in selection rate",
    lambda e: e.paired.change_in("selection_rate", e.level),
)
TPR_CHANGE = _paired(
    "tpr_change", "Change in TPR", lambda e: e.paired.change_in("tpr", e.level), Needs.LABELS
)
FPR_CHANGE = _paired(
    "fpr_change", "Change in FPR", lambda e: e.paired.change_in("fpr", e.level), Needs.LABELS
)

COIN_SHARE = Figure(
    "coin_share",
    "Decided by coin",
    "The share of rows in a band where chance decides.",
    Needs.MODEL | Needs.COIN,
    lambda e: e.each(e.tossed.overall)[0],
)
SCORE_DRIFT = Figure(
    "score_drift",
    "Score drift",
    "The largest move of a group's scores since the fit.",
    Needs.MODEL,
    lambda e: e.largest(e.adjustment.drift.score_moves),
)
SHARE_DRIFT = Figure(
    "share_drift",
    "Share drift",
    "The largest change in a group's share since the fit.",
    Needs.MODEL,
    lambda e: e.largest(e.adjustment.drift.share_changes),
)
