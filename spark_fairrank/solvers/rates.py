"""The linear programme for the best rates under a constraint (Hardt et al. 2016)."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.core.settings import HELD_RATES, ThresholdSettings
from spark_fairrank.core.table import Floats
from spark_fairrank.solvers.roc import Roc


def point_losses(roc: Roc, settings: ThresholdSettings, total: float) -> Floats:
    """What each of a group's operating points adds to the expected loss per row."""
    missed = roc.true[-1] - roc.true
    return (
        settings.false_positive_cost * roc.false + settings.false_negative_cost * missed
    ) / total


def total_weight(rocs: Sequence[Roc]) -> float:
    return float(sum(roc.true[-1] + roc.false[-1] for roc in rocs))


def best_mixtures(
    corners: Sequence[Roc], settings: ThresholdSettings, *, one_each: bool = False
) -> tuple[list[Floats], float]:
    """For each group, the weights on its corners; and the price of the selection budget.

    The variables are those weights, then the lowest value of each rate that is held together.
    ``one_each`` allows no mixing, which is practical only with a few corners.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    held, total = HELD_RATES[settings.constraint], total_weight(corners)
    sizes = [len(roc.true) for roc in corners]
    owner = np.repeat(np.arange(len(corners)), sizes)
    shape = (len(corners), len(owner) + len(held))

    def by_group(values: Floats) -> sparse.csr_matrix:
        return sparse.csr_matrix((values, (owner, np.arange(len(owner)))), shape)

    rows, limits = [], []
    for index, name in enumerate(held):
        lowest = sparse.lil_matrix(shape)
        lowest[:, len(owner) + index] = 1
        above_lowest = by_group(np.concatenate([roc.rate(name) for roc in corners])) - lowest
        rows += [above_lowest, -above_lowest]
        limits += [np.full(len(corners), settings.allowed_gap), np.zeros(len(corners))]
    selected = np.concatenate([(roc.true + roc.false) / total for roc in corners])
    rows.append(sparse.csr_matrix(np.append(selected, np.zeros(len(held)))))
    limits.append(
        np.array([2.0 if settings.max_selection_rate is None else settings.max_selection_rate])
    )

    losses = np.concatenate([point_losses(roc, settings, total) for roc in corners])
    # HiGHS's tolerances are absolute, so losses of any size are brought to one scale.
    scale = 1e3 / losses.max()
    result = linprog(
        np.append(losses * scale, np.zeros(len(held))),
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
    return [w / w.sum() for w in weights], max(-result.ineqlin.marginals[-1] / scale, 0.0)
