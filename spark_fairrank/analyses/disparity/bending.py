"""Chooses where each control may bend or jump, and which controls may act together."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.crossing import Residuals, crossed, with_slopes
from spark_fairrank.analyses.disparity.newton import LINEAR, fitted
from spark_fairrank.analyses.disparity.rowwise.bases import Bend, Bent, Terms
from spark_fairrank.analyses.disparity.rowwise.design import Categories, Design
from spark_fairrank.analyses.disparity.rowwise.rows import SEGMENT, Rows
from spark_fairrank.core.scores.table import Bools, Floats, Ints, sums_by

# All numbers share so many ramps, and each ramp or product needs so many rows to be fitted on.
_MOST_RAMPS, _MOST_PIECES, _ROWS_PER_RAMP = 100, 24, 80
_MOST_PRODUCTS, _ROWS_PER_PRODUCT = 170, 60
# A number with so few values has a knot at each, and so enters as categories do.
_FEW_VALUES, _ROWS_PER_VALUE = 40, 25
# A value stands out if it has this share of the rows, and so many times that of its neighbour.
_SPIKE_SHARE, _SPIKE_TIMES, _MOST_SPECIAL = 0.02, 4, 4
# A far value that so many rows have is a code, such as 8888 for no score.
_CODE_ROWS = 3
# A jump is where the running sum of residuals strays by so many standard deviations.
_CLEAR_JUMP, _JUMP_ROUNDS, _JUMPS_IN_ROUND = 1.9, 3, 6
_COMMON_SHARE, _MOST_COMMON = 0.05, 4
_FARTHEST = 4.0


class Ridge(NamedTuple):
    """The penalty on each kind of column: 1 over the square of the coefficient to expect of it."""

    main: float
    ramp: float
    product: float
    level: float
    # Of crossed categories or a number's heaps, and of the wide factor if it is plain or crossed.
    cell: float
    wide: tuple[float, float]

    def by_column(self, basis: Bent, design: Design) -> Floats:
        dense = np.repeat(self[:3], np.diff([0, basis.ends[0], basis.ends[-1], len(design.dense)]))
        kinds = [
            self.cell if own.of_number or own.places[1:] else self.level for own in basis.categories
        ]
        kinds.append(self.wide[bool(basis.wide and basis.wide.places[1:])])
        return np.append(dense, np.repeat(kinds, [own.levels for own in design.factors]))

    def of(self, basis: Bent, design: Design, rows: Rows) -> Floats:
        """A sampled row stands for many."""
        penalty, mass = self.by_column(basis, design), rows.mass.sum()
        penalty[thinned(basis, design)] *= mass / (rows.weight @ rows.copies)
        return penalty + 1e-11 * mass


def thinned(basis: Bent, design: Design) -> Bools:
    """Mark the columns of which a sample may lack rows. A rare category is drawn whole."""
    return Ridge(1, 1, 1, 0, 1, (0, 1)).by_column(basis, design) > 0


FOR_NUMBERS = Ridge(1e-3, 0.05, 0.05, 1e-3, 0.2, (1e-6, 0.05))
FOR_DECISIONS = Ridge(0.05, 0.2, 1.0, 0.25, 1.0, (0.25, 1.0))


def quantiles_at(shares: Floats, levels: Sequence[float] | Floats) -> Ints:
    """Return the positions among sorted values. No order of summing the shares changes them."""
    return np.searchsorted(np.cumsum(shares) / shares.sum(), np.subtract(levels, 1e-9))


def width_of(distinct: Floats) -> float:
    """Return the range of most of the distinct values, which no heap of one value can stretch."""
    low, high = distinct[quantiles_at(np.ones(len(distinct)), [0.1, 0.9])]
    return float(high - low)


class _Values:
    """One number's distinct values, and the positions of its knots among them."""

    def __init__(self, values: Floats, shares: Floats, copies: Floats) -> None:
        self._present = ~np.isnan(values)
        self.distinct, self._codes = np.unique(values[self._present], return_inverse=True)
        self._shares, self._rows = self._by_value(shares), self._by_value(copies)
        self.knots: set[int] = set()
        self.jumps: list[int] = []

    def _by_value(self, terms: Floats) -> Floats:
        return sums_by(self._codes, terms[self._present], len(self.distinct))

    def place_knots(self, pieces: int, few: int) -> None:
        count = len(self.distinct)
        if count <= max(few, pieces + 1):
            self.knots = set(range(count))
            return
        tails = [1 / 8 / pieces, 1 - 1 / 8 / pieces] if pieces > 4 else []
        even = quantiles_at(self._shares, [*np.linspace(0, 1, pieces + 1), *tails])
        gaps, rows = np.diff(self.distinct), self._rows
        beside = np.minimum(np.append(rows[1:], np.inf), np.append(np.inf, rows[:-1]))
        is_spike = (rows >= max(_SPIKE_SHARE * rows.sum(), 5)) & (rows >= _SPIKE_TIMES * beside)
        wide, spikes = _largest(gaps * (gaps > width_of(self.distinct))), _largest(rows * is_spike)
        special = np.concatenate([wide, wide + 1, spikes - 1, spikes, spikes + 1])
        self.knots = {0, count - 1, *np.clip([*even, *special], 0, count - 1).tolist()}

    def bend(self) -> Bend:
        from scipy.special import ndtri

        if not self.knots:
            return Bend(np.zeros(1), np.zeros((2, 1)), 0.0)
        at, values = np.array(sorted(self.knots)), self.distinct
        run = np.append(0, np.cumsum(np.diff(values) > width_of(values)))
        is_code = (run != run[len(run) // 2]) & (self._rows >= _CODE_ROWS)
        shares = self._shares * ~is_code
        middle = float(values[quantiles_at(shares, [0.5])[0]])
        scores = ndtri(np.clip((np.cumsum(shares) - shares / 2) / shares.sum(), 1e-4, 1 - 1e-4))
        scale = np.sqrt(np.average((values - middle) ** 2, weights=shares)) or 1
        lines = np.array([np.clip(scores, -_FARTHEST, _FARTHEST), (values - middle) / scale])
        return Bend(values[at], (lines * ~is_code)[:, at], middle)

    def jumps_in(self, residuals: Floats, squares: Floats) -> list[tuple[float, int, int]]:
        """List, between each two knots, the clearest jump: its size, and the values beside it."""
        sums, variances, found = self._by_value(residuals), self._by_value(squares), []
        at = sorted(self.knots)
        for start, end in pairwise(at):
            held = start + np.flatnonzero(variances[start : end + 1])
            if len(held) > 2:
                running, parts = np.cumsum(sums[held]), np.cumsum(variances[held])
                strays = abs(running - running[-1] * parts / parts[-1])[:-1] / np.sqrt(parts[-1])
                peak = int(strays.round(6).argmax())
                found.append((round(strays[peak], 6), int(held[peak]), int(held[peak + 1])))
        return found


def _largest(sizes: Floats) -> Ints:
    places = np.flatnonzero(sizes)
    return places[np.argsort(-sizes[places], kind="stable")[:_MOST_SPECIAL]]


def categories_in(rows: Rows, places: Sequence[int]) -> list[Categories]:
    """List the levels that the rows have. The control with the most comes last."""
    found = (Categories.of(rows, place) for place in places)
    return sorted(found, key=lambda own: len(own.seen))


def bent(rows: Rows, modelled: Bools, places: Sequence[int]) -> Bent:
    """``modelled`` marks the rows whose outcome is to be fitted. ``places`` are of categories."""
    own, count = rows.at(modelled), float(rows.copies[modelled].sum())
    # Knots go where either side has its rows.
    shares = rows.copies if rows.chance is None else rows.copies / rows.chance
    shares = shares / sums_by(modelled, shares)[modelled * 1]
    numbers = [_Values(values, shares, rows.copies) for values in rows.numbers]
    pieces = min(count / _ROWS_PER_RAMP, _MOST_RAMPS) / max(
        sum(len(each.distinct) > 2 for each in numbers), 1
    )
    pieces = int(np.clip(min(pieces, count ** (1 / 3) / 2), 2, _MOST_PIECES))
    for each in numbers:
        each.place_knots(pieces, min(_FEW_VALUES, int(count / _ROWS_PER_VALUE)))
    categories = [each for each in categories_in(rows, places) if len(each.seen) > 1]
    missing = np.isnan(rows.numbers)
    basis = Bent(
        [each.bend() for each in numbers],
        np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)),
        [(place, code) for place in places for code in _common(rows.levels[place], shares)],
        Terms(np.zeros(0, dtype=np.int64), np.zeros(0, dtype=bool), np.zeros(0)),
        categories[:-1],
        categories[-1] if categories else None,
    )
    residuals = _residuals(basis, own, modelled)
    for _ in range(_JUMP_ROUNDS):
        if not _add_jumps(numbers, residuals):
            break
        basis = basis._replace(bends=[each.bend() for each in numbers])
        residuals = _residuals(basis, own, modelled)
    products = min(count / _ROWS_PER_PRODUCT, max(_MOST_PRODUCTS - basis.ends[-1] / 2, 55))
    most = int((1 + np.sqrt(1 + 8 * products)) / 2)
    terms, lines = _terms(numbers, basis, rows, modelled, most)
    if SEGMENT not in places:
        basis = with_slopes(basis, lines, rows, modelled, residuals)
    return crossed(basis._replace(terms=terms), rows, residuals)


def _common(codes: Ints, shares: Floats) -> list[int]:
    """List a control's commonest levels. The very first is what the others are measured from."""
    sizes = (sums_by(codes, shares) / shares.sum()).round(9)
    order = np.argsort(-sizes, kind="stable")[1 : _MOST_COMMON + 1]
    return order[sizes[order] >= _COMMON_SHARE].tolist()


def _residuals(basis: Bent, own: Rows, modelled: Bools) -> Residuals:
    design, mass = basis.design(own), own.mass
    outcome = own.outcome - np.average(own.outcome, weights=mass)
    penalty, start = FOR_NUMBERS.of(basis, design, own), np.zeros(design.size)
    coefficients, _ = fitted(LINEAR, design, mass, design.summed(mass * outcome), penalty, start)
    residuals, terms = outcome - design.times(coefficients), np.zeros((3, len(modelled)))
    # Rounding and the ridge leave a trace of residual even where the fit is exact.
    squares = residuals**2 + 1e-4 * np.average(outcome**2, weights=mass)
    usual = np.average(squares, weights=mass)
    terms[:, modelled] = (
        own.weight * own.copies * [residuals, own.weight * squares, own.weight * usual]
    )
    return Residuals(terms[0], terms[1], terms[2], float(own.copies.sum()))


def _add_jumps(numbers: list[_Values], residuals: Residuals) -> bool:
    """Put knots on both sides of the clearest jumps in the outcome, such as a cut-off makes."""
    found = [
        (*jump, at) for at, each in enumerate(numbers) for jump in each.jumps_in(*residuals[:2])
    ]
    clear = [jump for jump in sorted(found, reverse=True) if jump[0] > _CLEAR_JUMP]
    for _, low, high, place in clear[:_JUMPS_IN_ROUND]:
        numbers[place].knots |= {low, high}
        numbers[place].jumps.append(low)
    return bool(clear)


def _terms(
    numbers: list[_Values], basis: Bent, rows: Rows, modelled: Bools, most: int
) -> tuple[Terms, Floats]:
    """Choose the columns that go most with the outcome, or differ most between the sides.

    A jump or a fold says again much of what its number says. So they come in turns: the numbers,
    the flags and each number's clearest jump, its second, the folds, and its other jumps. Also
    return each number's straight line.
    """
    first = basis.mains - len(numbers)
    listed = [(1.0, column, False) for column in range(1, first)]
    for place, (each, start) in enumerate(zip(numbers, basis.ends, strict=False)):
        knots = sorted(each.knots)
        listed += [(0.0, first + place, False)] * (len(knots) > 1)
        listed += [(2.5, first + place, True)] * (len(knots) > 2)
        jumps = enumerate(dict.fromkeys(each.jumps), 1)
        listed += [(float(turn), start + knots.index(low), False) for turn, low in jumps]
    turns, columns, folded = np.reshape(listed, (-1, 3)).T
    every = Terms(columns.astype(np.int64), folded > 0, np.zeros(len(columns)))
    chunks = (basis.design(own).dense for own in rows.chunks(basis.ends[-1]))
    both = np.hstack(
        [np.vstack([every.of(own), own[basis.mains : basis.ends[0]]]) for own in chunks]
    )
    values, lines = np.split(both, [len(columns)])
    centres, strengths = strengths_of(values, rows, modelled)
    chosen = np.lexsort([-strengths.round(9), turns])[:most]
    return Terms(every.columns[chosen], every.folded[chosen], centres[chosen]), lines


def strengths_of(values: Floats, rows: Rows, modelled: Bools) -> tuple[Floats, Floats]:
    """Return each line's mean, and how far it goes with the outcome and with the side."""
    mass = rows.mass / rows.mass.sum()
    centres, own = values @ mass, mass * modelled / (mass @ modelled)
    values, outcome = values - centres[:, None], rows.outcome - own @ rows.outcome
    spreads = np.sqrt(values**2 @ mass) + 1e-6
    with_outcome = abs(values @ (own * outcome)) / (np.sqrt(own @ outcome**2) or 1)
    return centres, (with_outcome + abs(values @ own)) / spreads
