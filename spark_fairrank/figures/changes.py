"""How a rival score changes each group's lot. A figure is the worst of all groups and rivals."""

from typing import Any

import numpy as np

from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs

_LABELLED = Needs.DECISIONS | Needs.LABELS


def _change(name: str, title: str, meaning: str, what: str, needs: Needs, **more: Any) -> Figure:
    return Figure(
        name,
        title,
        meaning,
        needs,
        lambda inputs: inputs.changes(name).worst(inputs.level),
        wording=(f"under {{behind}}{{remark}}, {what} changes by {{high}}",),
        extremes=lambda inputs: inputs.changes(name),
        is_change=True,
        **more,
    )


SELECTION_RATE_CHANGE = _change(
    "selection_rate_change",
    "Change in selection rate",
    "The lowest change in a group's share selected or, if being selected is adverse, the highest.",
    "the selection rate of {ahead}",
    Needs.DECISIONS,
    higher_is_better=True,
)
RATIO_CHANGE = _change(
    "ratio_change",
    "Change in ratio",
    "The lowest change in a group's ratio to the reference group. A group that starts clearly "
    "above 1 loses only what it falls below 1.",
    "the ratio of {ahead}",
    Needs.DECISIONS | Needs.REFERENCE,
    higher_is_better=True,
    most=np.inf,
)
TPR_CHANGE = _change(
    "tpr_change",
    "Change in TPR",
    "The lowest change in a group's share of positives selected.",
    "the TPR of {ahead}",
    _LABELLED,
    higher_is_better=True,
)
FPR_CHANGE = _change(
    "fpr_change",
    "Change in FPR",
    "The highest change in a group's share of negatives selected.",
    "the FPR of {ahead}",
    _LABELLED,
)
LOSS_CHANGE = _change(
    "loss_change",
    "Change in loss",
    "The highest change in the mean cost of wrong decisions, over all rows.",
    "the loss",
    _LABELLED,
    most=np.inf,
    of_all_rows=True,
)


def fall_is_harm(figure: Figure, adverse: bool | None) -> bool:
    return figure.higher_is_better and not (adverse and figure is SELECTION_RATE_CHANGE)
