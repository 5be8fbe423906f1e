"""The xOrder dynamic programme for two groups, by lam or by a search for the tolerance."""

import math
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_DP_CELLS, usable_memory
from spark_fairrank.core.scores.table import Ints, running_total
from spark_fairrank.methods.progress import progress
from spark_fairrank.methods.xorder.dp_kernel import Items, walk
from spark_fairrank.methods.xorder.knots import map_from_slots, pinned_ends
from spark_fairrank.methods.xorder.problem import Candidate, Problem

_LADDER = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 3.0, 30.0, 1e4)
_REFINEMENTS = 4
_PATHS_TO_MAP = 3
# Steps that leave the groups tied are tried when this share of the input's cross pairs is tied.
_OFTEN_TIED = 1e-3


class Path(NamedTuple):
    slots: Ints
    auc: float
    gap: float


class Lattice:
    """A problem's two groups in at most ``maxBins`` steps each, ready for the kernel."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        pair = problem.pair
        self._starts = [group.bin_starts(problem.settings.max_bins) for group in (pair.a, pair.b)]
        self.cells = len(self._starts[0]) * len(self._starts[1])
        most = min(MAX_DP_CELLS, usable_memory() * 8 * 0.75)
        if self.cells > most:
            raise FairRankError(
                f"The dynamic programme would need {self.cells:,} cells, and the limit is "
                f"{int(most):,}. Set maxBins to 8192, or use solver='hull', which needs no bins."
            )
        self._a, self._b = self._items(0), self._items(1)

    def _items(self, side: int) -> Items:
        pair, starts = self._problem.pair, self._starts[side]
        group = (pair.a, pair.b)[side].merged(starts)
        sign = -1 if side else 1
        auc_gain = group.positive / group.positives * pair.auc_weights[side]
        own_gap = sign * np.add.reduceat(pair.own_gap_terms[side], starts)
        # The kernel wants a best first, and b the other way round.
        return Items(
            np.append(auc_gain, 0)[::-sign].copy(),
            np.append(own_gap, 0)[::-sign].copy(),
            running_total(group.negative)[::-sign] / group.negatives,
            np.append(group.low == group.high, False)[::-sign].copy(),
            gap_rate=float(sign * pair.gap_weights[side] / pair.auc_weights[side]),
            has_own_gap=pair.metric == "prf",
        )

    def walk(self, lam: float, ties: bool = False) -> Path:
        pair, (a_starts, b_starts) = self._problem.pair, self._starts
        slots, auc, gap = walk(self._a, self._b, float(lam), ties, *pinned_ends(self._problem))
        slots = 2 * np.append(a_starts, len(pair.a))[slots // 2] + slots % 2
        slots = np.repeat(slots, np.diff(b_starts, append=len(pair.b)))
        return Path(slots, pair.own_auc + auc, abs(gap))


def solve_dp(problem: Problem) -> Candidate:
    lattice = Lattice(problem)
    paths = _search(problem, lattice, ties=False)
    missed = not any(problem.meets(path.gap) for path in paths)
    if (missed or _tied_share(problem) > _OFTEN_TIED) and lattice.cells <= MAX_DP_CELLS // 100:
        paths += _search(problem, lattice, ties=True)
    # Thinning moves the gap a little, so the final choice is made on the maps themselves.
    paths.sort(key=lambda path: problem.standing(path.auc, path.gap), reverse=True)
    chosen = paths[:_PATHS_TO_MAP]
    if len(paths) > len(chosen):
        chosen.append(min(paths, key=lambda path: path.gap))
    return problem.best(problem.judge_pair(map_from_slots(problem, path.slots)) for path in chosen)


def _search(problem: Problem, lattice: Lattice, ties: bool) -> list[Path]:
    """The gap is not monotone in lam: climb a fixed ladder, then halve the steps near the best."""
    if problem.settings.lam is not None:
        return [lattice.walk(problem.settings.lam, ties)]
    paths = {lam: lattice.walk(lam, ties) for lam in progress(_LADDER, "dp ladder")}
    for _ in progress(range(_REFINEMENTS), "dp refinement"):
        tried = sorted(paths)
        best = max(tried, key=lambda lam: problem.standing(paths[lam].auc, paths[lam].gap))
        if best == 0:
            break
        position = tried.index(best)
        for neighbour in (tried[position - 1], tried[min(position + 1, len(tried) - 1)]):
            at_an_end = neighbour in (0, best)
            lam = (best + neighbour) / 2 if at_an_end else math.sqrt(best * neighbour)
            if lam not in paths:
                paths[lam] = lattice.walk(lam, ties)
    return list(paths.values())


def _tied_share(problem: Problem) -> float:
    a, b = problem.pair.a, problem.pair.b
    _, in_a, in_b = np.intersect1d(a.low, b.low, assume_unique=True, return_indices=True)
    points = (a.high[in_a] == a.low[in_a]) & (b.high[in_b] == b.low[in_b])
    return float((a.weight[in_a] / a.total * points) @ (b.weight[in_b] / b.total))
