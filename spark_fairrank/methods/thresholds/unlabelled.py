"""ROC geometry with a third coordinate: the share selected of the rows that have no label."""

import numpy as np

from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import Floats, Ints

_FLAT = 1e-9
_NEGLIGIBLE = 1e-11
# A band's ends are sought among this many points, and then again among those between the best.
_MOST_POINTS = 128


def corners_in_space(roc: Outcomes) -> Ints:
    from scipy.spatial import ConvexHull

    # Inside a run of cells with one and the same label, the curve is straight.
    moves = np.diff(roc.selected) > 0
    straight = (moves[:, 1:] == moves[:, :-1]).all(axis=0) & (moves[:, 1:].sum(axis=0) == 1)
    points = np.flatnonzero(np.concatenate(([True], ~straight, [True])))
    shares = _shares(roc)[:, points].T
    # Qhull needs as many dimensions as the points span, and no more.
    _, sizes, axes = np.linalg.svd(shares, full_matrices=False)
    spanned = axes[sizes > _FLAT * sizes[0]]
    if len(spanned) < 2:
        return points[[0, -1]]
    return points[np.sort(ConvexHull(shares @ spanned.T).vertices)]


def narrowest_in_space(roc: Outcomes, points: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """At most four ROC points, spanning little weight, with the same mean as those given."""
    used = weights > _NEGLIGIBLE
    points, weights = points[used], weights[used] / weights[used].sum()
    shares, selected = _shares(roc), roc.all_selected
    offsets = shares - (shares[:, points] @ weights)[:, None]
    pivot = np.searchsorted(selected, selected[points] @ weights) + np.arange(-1, 2)
    for _ in range(2):
        even = np.linspace(points[0], points[-1], _MOST_POINTS).round().astype(np.int64)
        options = np.union1d(even, [*points, *np.clip(pivot, points[0], points[-1])])
        # Each window is the first that could be narrower than the best so far.
        first = last = 0
        while last < len(options):
            window = options[first : last + 1]
            if selected[window[-1]] - selected[window[0]] >= np.ptp(selected[points]):
                first += 1
            elif (found := _mixture(offsets[:, window])) is not None:
                points, weights = window[found > 0], found[found > 0]
            else:
                last += 1
            last = max(first, last)
    return points, weights


def _shares(roc: Outcomes) -> Floats:
    return roc.selected / roc.totals


def _mixture(offsets: Floats) -> Floats | None:
    """Weights on these points that put their mean at the origin, if there are any."""
    from scipy.optimize import nnls

    if (offsets.min(axis=1) > _NEGLIGIBLE).any() or (offsets.max(axis=1) < -_NEGLIGIBLE).any():
        return None
    system, target = np.vstack((offsets, np.ones(offsets.shape[1]))), np.array([0.0, 0, 0, 1])
    try:
        weights = nnls(system, target)[0]
    except (RuntimeError, np.linalg.LinAlgError):
        # It can cycle on points that all but coincide. A wider band is still right.
        return None
    weights[weights < _NEGLIGIBLE] = 0
    if np.abs(system @ weights - target).max() > 10 * _NEGLIGIBLE:
        return None
    return weights / weights.sum()
