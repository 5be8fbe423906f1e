"""The linear programme for the best rates under a constraint (Hardt et al. 2016)."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import UNLABELLED, Floats
from spark_fairrank.methods.thresholds.settings import ThresholdSettings

# With no budget its row stays, out of reach: without it HiGHS picks another of equally good rules.
_NEVER_BINDING = 2.0
# So that rounding leaves no ratio or rate a hair under the one that was asked for.
_RATIO_MARGIN, _FLOOR_MARGIN = 1e-8, 1e-9
_INFEASIBLE = 2
ROUNDING = 1e-12
# Against losses scaled to 1,000, and well above the tolerance of HiGHS.
_DEPTH_PRICE = 1e-4


class NoRuleError(FairRankError):
    """No rule that is worth having meets the tolerance, the floors and the budget together."""


def total_weight(rocs: Sequence[Outcomes]) -> float:
    return float(sum(roc.totals[:, 0].sum() for roc in rocs))


def best_mixtures(
    corners: Sequence[Outcomes],
    tprs: Sequence[Floats],
    settings: ThresholdSettings,
    *,
    one_each: bool = False,
) -> tuple[list[Floats], float]:
    """For each group, the weights on its corners; and the price of selecting more rows.

    ``tprs`` has, for each group, the rates that minTpr holds up, by [rate, corner].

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
    # A floor of 1 leaves HiGHS no room for rounding, so it rules corners out instead.
    is_open = np.ones(shape[1], dtype=bool)
    if settings.min_tpr and settings.min_tpr + _FLOOR_MARGIN >= 1:
        is_open[: len(owner)] = np.hstack([own.min(axis=0) for own in tprs]) >= 1 - ROUNDING
    elif settings.min_tpr:
        floors = sparse.block_diag(tprs, format="csr")
        floors.resize(floors.shape[0], shape[1])
        rows.append(-floors)
        limits.append(np.full(floors.shape[0], -settings.min_tpr - _FLOOR_MARGIN))
    selected = np.append(points.all_selected / total, np.zeros(len(held)))
    least = min(settings.least_selected + _FLOOR_MARGIN, settings.budget)
    if least >= 1:
        is_open[: len(owner)] &= points.rate("selection_rate") >= 1 - ROUNDING
    if settings.least_selected:
        rows.append(sparse.csr_matrix(-selected))
        limits.append(np.array([-least if least < 1 else 0]))
    rows.append(sparse.csr_matrix(selected))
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
        bounds=[(0, None if own else 0) for own in is_open],
        method="highs" if one_each else "highs-ds",
        integrality=np.arange(shape[1]) < len(owner) if one_each else None,
        options={
            "primal_feasibility_tolerance": 1e-10,
            "dual_feasibility_tolerance": 1e-8,
            "mip_rel_gap": 0,
        },
    )
    if result.status == _INFEASIBLE and settings.has_floor and settings.budget < 1:
        loosen = " Or raise tolerance." * bool(settings.held_rates)
        raise NoRuleError(
            f"No rule meets {settings.limits_on_volume} together. Lower the floor, or raise "
            f"maxSelectionRate.{loosen}"
        )
    if not result.success:
        raise RuntimeError(f"The threshold programme failed: {result.message}")
    weights = np.split(np.maximum(result.x[: len(owner)], 0), np.cumsum(sizes)[:-1])
    prices = np.maximum(-result.ineqlin.marginals / scale, 0.0)
    return [w / w.sum() for w in weights], prices[-1] - (settings.least_selected and prices[-2])
