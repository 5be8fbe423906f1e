"""The mixture of thresholds that reaches an operating point with the fewest coin tosses."""

from itertools import combinations

import numpy as np

from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import Floats, Ints

_NEGLIGIBLE = 1e-11


def narrowest_mixture(roc: Outcomes, points: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """At most three ROC points, spanning the least weight, with the same mean as those given."""
    used = weights > _NEGLIGIBLE
    points, weights = points[used], weights[used] / weights[used].sum()
    if len(points) == 1:
        return points, weights
    # Seen from the target, ``along`` grows along the curve and ``across`` is the height off it.
    window = np.arange(points.min(), points.max() + 1)
    fpr, tpr = roc.rate("fpr"), roc.rate("tpr")
    dx, dy = fpr - weights @ fpr[points], tpr - weights @ tpr[points]
    along, across = dx + dy, dy - dx
    nearest = window[np.argmin(np.abs(along[window]) + np.abs(across[window]))]
    if abs(along[nearest]) + abs(across[nearest]) < _NEGLIGIBLE:
        return np.array([nearest]), np.ones(1)
    pivot = int(np.clip(np.searchsorted(along, 0), 1, len(along) - 1))
    ends = _narrowest_ends(along, across, pivot, roc.all_selected)
    for choice in (np.union1d(ends, [pivot - 1, pivot]), points):
        if (found := _fewest(choice, along, across)) is not None:
            return found
    return points, weights


def _narrowest_ends(along: Floats, across: Floats, pivot: int, selected: Floats) -> Ints:
    """The ends of the lightest chord that passes on the far side of the target from the curve."""
    step = (0 - along[pivot - 1]) / (along[pivot] - along[pivot - 1])
    curve_height = across[pivot - 1] + step * (across[pivot] - across[pivot - 1])
    if abs(curve_height) < _NEGLIGIBLE:
        return np.array([pivot - 1, pivot])
    # The margin admits a target on the hull's very edge, where rounding could put it outside.
    height = -np.sign(curve_height) * across + _NEGLIGIBLE / 10
    steepness = height / np.maximum(np.abs(along), 1e-300)
    left = np.maximum.accumulate(steepness[:pivot][::-1])
    right = np.maximum.accumulate(steepness[pivot:])
    first = np.flatnonzero(np.append(True, left[1:] > left[:-1]))
    last = np.searchsorted(right, -left[first])
    reached = last < len(right)
    first, last = pivot - 1 - first[reached], pivot + last[reached]
    if len(first) == 0:
        return np.array([pivot - 1, pivot])
    best = np.argmin(selected[last] - selected[first])
    return np.array([first[best], last[best]])


def _fewest(points: Ints, along: Floats, across: Floats) -> tuple[Ints, Floats] | None:
    """Two of the points, or else three, with the weights that make the target their mean."""
    for size in (2, 3):
        for subset in sorted(combinations(points.tolist(), size), key=lambda s: s[-1] - s[0]):
            chosen = np.array(subset)
            system = np.array([along[chosen], across[chosen], np.ones(size)])
            weights = np.maximum(np.linalg.lstsq(system, [0.0, 0.0, 1.0], rcond=None)[0], 0)
            weights /= weights.sum()
            if np.abs(system[:2] @ weights).max() < 10 * _NEGLIGIBLE:
                return chosen, weights
    return None
