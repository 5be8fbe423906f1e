"""The gaps of a disparity, which are in the outcome's own units."""

import numpy as np

from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs


def _gap(name: str, title: str, meaning: str, wording: str, adjusted: bool) -> Figure:
    return Figure(
        name,
        title,
        meaning,
        Needs.REFERENCE,
        lambda inputs: inputs.mean_gaps(adjusted).worst(inputs.level),
        contrasts=lambda inputs: inputs.mean_gaps(adjusted),
        wording=(wording,),
        most=np.inf,
        has_units=True,
    )


MEAN_GAP = _gap(
    "mean_gap",
    "Mean gap",
    "The largest difference between a group's mean and the reference group's.",
    "the mean of {ahead} is {high}, against {low} for {behind}",
    adjusted=False,
)
ADJUSTED_GAP = _gap(
    "adjusted_gap",
    "Adjusted gap",
    "The largest difference from the reference group among rows with the same controls.",
    "with the same controls, the mean of {ahead} would be {high}, against {low} for {behind}",
    adjusted=True,
)
