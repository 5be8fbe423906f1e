"""Every figure that these modules declare, by name, in the order in which an audit lists them."""

from typing import Any

from spark_fairrank.figures import (
    calibration,
    changes,
    decisions,
    means,
    model,
    queries,
    ranking,
    reference,
    scores,
    thresholds,
)
from spark_fairrank.figures.declaration import Figure, GroupFigure

_MODULES = (ranking, queries, scores, thresholds, decisions, reference, calibration, model)
_DECLARED = [v for module in _MODULES for v in vars(module).values()]
FIGURES = {figure.name: figure for figure in _DECLARED if isinstance(figure, Figure)}
DISPARITY_FIGURES = {
    figure.name: figure
    for figure in (means.MEAN_GAP, means.ADJUSTED_GAP, reference.REFERENCE_RATIO)
}
CHANGE_FIGURES = {f.name: f for f in vars(changes).values() if isinstance(f, Figure)}
EVERY_FIGURE = FIGURES | DISPARITY_FIGURES | CHANGE_FIGURES
GROUP_FIGURES: list[GroupFigure[Any]] = [f for f in _DECLARED if isinstance(f, GroupFigure)]
