"""The linear programme for the best rates under a constraint (Hardt et al. 2016)."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import UNLABELLED, Floats
from spark_fairrank.methods.thresholds.settings import ThresholdSettings

# With no budget its row stays, out of reach: without it HiGHS picks another of equally good rules.
_NEVER_BINDING = 2.0
# So that rounding leaves no ratio a hair under the one that was asked for.
_RATIO_MARGIN = 1e-8
# Against losses scaled to 1,000, and well above the tolerance of HiGHS.
_DEPTH_PRICE = 1e-4


def total_weight(rocs: Sequence[Outcomes]) -> float:
    return float(sum(roc.totals[:, 0].sum() for roc in rocs))


def best_mixtures(
    corners: Sequence[Outcomes], settings: ThresholdSettings, *, one_each: bool = False
) -> tuple[list[Floats], float]:
    """For each group, the weights on its corners; and the price of the selection budget.

    The variables are those weights, then the lowest value of each rate that is held together.
    ``one_each`` allows no mixing, which is practical only with a few corners.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    held = settings.holds(settings.allowed_gap, _RATIO_MARGIN)
    points, total = Outcomes.joined(corners), total_weight(corners)
    sizes = [roc.size for roc in corners]
    owner = np.repeat(np.arange(len(corners)), sizes)
    shape = (len(corners), len(owner) + len(held))

    def by_group(values: Floats) -> sparse.csr_matrix:
        return sparse.csr_matrix((values, (owner, np.arange(len(owner)))), shape)

    rows, limits = [], []
    for index, hold in enumerate(held):
        lowest = sparse.lil_matrix(shape)
        lowest[:, len(owner) + index] = 1
        rate = by_group(points.rate(hold.rate))
        rows += [rate - hold.slope * lowest, lowest - rate]
        limits += [np.full(len(corners), hold.offset), np.zeros(len(corners))]
    rows.append(sparse.csr_matrix(np.append(points.all_selected / total, np.zeros(len(held)))))
    limits.append(np.array([settings.budget if settings.budget < 1 else _NEVER_BINDING]))

    losses = points.losses(*settings.costs) / total
    # HiGHS's tolerances are absolute, so losses of any size are brought to one scale.
    scale = 1e3 / losses.max()
    # Rows without a label cost nothing, so a slight price on reaching far down a group's scores
    # settles the many draws: higher scores are selected first.
    depth = points.selected[UNLABELLED] / total * points.rate("selection_rate")
    result = linprog(
        np.append(losses * scale + _DEPTH_PRICE * depth, np.zeros(len(held))),
        A_ub=sparse.vstack(rows),
        b_ub=np.concatenate(limits),
        A_eq=by_group(np.ones(len(owner))),
        b_eq=np.ones(len(corners)),
        method="highs" if one_each else "highs-ds",
        integrality=np.arange(shape[1]) < len(owner) if one_each else None,
        options={
            "primal_feasibility_tolerance": 1e-10,
            "dual_feasibility_tolerance": 1e-8,
            "mip_rel_gap": 0,
        },
    )
    if not result.success:
        raise RuntimeError(f"The threshold programme failed: {result.message}")
    weights = np.split(np.maximum(result.x[: len(owner)], 0), np.cumsum(sizes)[:-1])
    price = max(-result.ineqlin.marginals[-1] / scale, 0.0)
    return [w / w.sum() for w in weights], price
