"""The gaps of a disparity, which are in the outcome's own units."""

import numpy as np

from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs


def _gap(name: str, title: str, meaning: str, opening: str, verb: str, adjusted: bool) -> Figure:
    return Figure(
        name,
        title,
        meaning,
        Needs.REFERENCE,
        lambda inputs: inputs.mean_gaps(adjusted).worst(inputs.level),
        contrasts=lambda inputs: inputs.mean_gaps(adjusted),
        # The second is for an outcome in logarithms.
        wording=(
            f"{opening}the mean of {{ahead}} {verb} {{high}}, against {{low}} for {{behind}}",
            f"{opening}{{behind}} gets {{less}} less than {{ahead}}",
        ),
        most=np.inf,
        has_units=True,
    )


MEAN_GAP = _gap(
    "mean_gap",
    "Mean gap",
    "The largest difference between a group's mean and the reference group's.",
    "",
    "is",
    adjusted=False,
)
ADJUSTED_GAP = _gap(
    "adjusted_gap",
    "Adjusted gap",
    "The largest difference from the reference group among rows with the same controls.",
    "with the same controls, ",
    "would be",
    adjusted=True,
)
