"""The comparisons of two groups behind a gap or a ratio. The worst of them is the figure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.stats.intervals import (
    Differences,
    Estimate,
    Level,
    Normals,
    RatePairs,
    WithEnds,
    largest_gap,
)
from spark_fairrank.stats.ranking import RankingNormals


class Pair(NamedTuple):
    """Two groups, by position, with the rate of each. A rate is NaN if there is none to show."""

    ahead: int
    behind: int
    high: float
    low: float
    # Which of the figure's rates these are, where it has several. -1 is the last.
    kind: int
    defined: bool
    # Whether the figure compares one minus each rate, as a ratio does where selection is adverse.
    of_the_rest: bool = False


def pairs_among(known: Bools) -> tuple[Ints, Ints]:
    """List every two of the marked groups, in the order that all pairwise arrays have."""
    positions = np.flatnonzero(known)
    first, second = np.nonzero(positions[:, None] < positions)
    return positions[first], positions[second]


@dataclass(frozen=True, eq=False, kw_only=True)
class Contrasts(ABC):
    """Each comparison's two groups, their two rates, and which kind of rate those are."""

    first: Ints
    second: Ints
    sides: Sequence[Floats]
    kind: Ints
    # For an average over segments: each comparison's p-value for all segments agreeing.
    agreement: Callable[[], Floats] | None = None
    # The badness of two groups that are level.
    _EVEN: ClassVar[float] = 0.0

    @abstractmethod
    def worst(self, level: Level) -> Estimate: ...

    @abstractmethod
    def _badness(self, z: float) -> tuple[Floats, Floats, Floats]:
        """Return how unfair each comparison is: as estimated, at least and at most."""

    def worst_pair(self, level: Level) -> Pair | None:
        """Return the pair that the figure lies between."""
        return self._highest(self._badness(level.critical())[0], undefined=-np.inf)

    def clearest_pair(self, level: Level) -> Pair | None:
        """Return the pair that is most surely unfair."""
        return self._highest(self._badness(level.critical(self._tests))[1], undefined=-np.inf)

    def pair_beyond_chance(self, level: Level) -> Pair | None:
        """Return the worst pair if it is surely uneven itself, and else the clearest."""
        estimated, least, _ = self._badness(level.critical(self._tests))
        if len(estimated) and least[np.argmax(np.nan_to_num(estimated, nan=-np.inf))] > self._EVEN:
            return self.worst_pair(level)
        return self._highest(least, undefined=-np.inf)

    @property
    def _tests(self) -> int:
        """The number of comparisons that the figure's interval allows for."""
        return len(self.first)

    def least_sure_pair(self, level: Level) -> Pair | None:
        """Return the pair that could be the most unfair."""
        return self._highest(self._badness(level.critical())[2], undefined=np.inf)

    def clearest_of(self, suspects: Bools, room: float, level: Level) -> Pair | None:
        """Return the most surely unfair pair of a suspect and another group, of those whose
        estimate lies further than ``room`` from even."""
        estimated, least, _ = self._badness(level.critical())
        chosen = self._sets_against(suspects) & (estimated - self._EVEN > room)
        return self._highest(np.where(chosen, least, np.nan), -np.inf) if chosen.any() else None

    def _sets_against(self, suspects: Bools) -> Bools:
        return suspects[self.first] != suspects[self.second]

    @property
    def is_one_sided(self) -> bool:
        """Whether a group is harmed only where it is the lower of the two."""
        return False

    def _highest(self, badness: Floats, undefined: float) -> Pair | None:
        if not len(badness):
            return None
        index = int(np.argmax(np.where(np.isnan(badness), undefined, badness)))
        return self.pair(index, defined=not np.isnan(badness[index]))

    def pair(self, index: int, defined: bool = True) -> Pair:
        groups = int(self.first[index]), int(self.second[index])
        rates = float(self.sides[0][index]), float(self.sides[1][index])
        if rates[0] < rates[1]:
            groups, rates = groups[::-1], rates[::-1]
        return Pair(*groups, *rates, int(self.kind[index]), defined)


@dataclass(frozen=True, eq=False, kw_only=True)
class Gaps(Contrasts):
    differences: WithEnds
    # The most that a gap could be.
    bound: float = 1.0

    @classmethod
    def among(cls, known: Bools, differences: Normals, rates: Floats | None = None) -> "Gaps":
        """``rates`` has what each group has against each other one, as a matrix or a column."""
        first, second = pairs_among(known)
        rates = np.broadcast_to(np.nan if rates is None else rates, (len(known),) * 2)
        sides, kind = (rates[first, second], rates[second, first]), np.zeros_like(first)
        return cls(first=first, second=second, sides=sides, kind=kind, differences=differences)

    @classmethod
    def of_rates(cls, known: Bools, rates: Sequence[RatePairs]) -> "Gaps":
        first, second = pairs_among(known)
        return cls(
            first=np.tile(first, len(rates)),
            second=np.tile(second, len(rates)),
            sides=list(np.hstack([each.sides for each in rates])),
            kind=np.repeat(np.arange(len(rates)), len(first)),
            differences=Differences(rates),
        )

    @classmethod
    def of_ranking(cls, known: Bools, ranking: RankingNormals, metric: str) -> "Gaps":
        own = ranking.own_auc if metric == "auc" else ranking.prf
        rates = ranking.xauc if metric == "xauc" else own.values[:, None]
        return cls.among(known, ranking.gaps(metric), rates)

    def worst(self, level: Level) -> Estimate:
        """Estimate the largest gap. Of two rates, it is undefined if the gap in either is."""
        defined = np.bincount(self.kind, ~np.isnan(self.differences.values))[self.kind]
        return largest_gap(self.differences, level, self.bound) if defined.all() else Estimate()

    def _badness(self, z: float) -> tuple[Floats, Floats, Floats]:
        low, high = self.differences.ends(z)
        return np.abs(self.differences.values), np.maximum(low, -high), np.maximum(-low, high)


class Quotients(Protocol):
    """Pairs of shares, with the interval of the first over the second."""

    @property
    def sides(self) -> tuple[Floats, Floats]: ...

    def ratio_ends(self, z: float) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Ratios(Contrasts):
    """Each first group's share of the favourable result, over the second group's."""

    shares: Quotients
    # Without a reference, each pair is listed both ways round, so the lowest is at most 1.
    to_reference: bool
    adverse: bool
    # Whether the higher rate may be the worse one, as with mistakes.
    either_way: bool = False
    _EVEN: ClassVar[float] = -1.0

    @classmethod
    def of(
        cls,
        known: Bools,
        shares: RatePairs,
        reference: int | None,
        of_decisions: bool,
        adverse: bool | None,
        agreement: Callable[[], Floats] | None = None,
    ) -> "Ratios":
        """``shares`` has each pair once. With ``adverse`` they are of those not selected.

        ``reference`` is the position of the group that all are divided by, or -1 if it is absent.
        """

        def both_ways(first: Ints, second: Ints) -> Ints:
            return np.array([np.append(first, second), np.append(second, first)])

        groups = both_ways(*pairs_among(known))
        kept = slice(None) if reference is None else groups[1] == reference
        shares = RatePairs(shares.rates, *both_ways(shares.first, shares.second)[:, kept])
        first, second = groups[:, kept]
        return cls(
            first=first,
            second=second,
            sides=[1 - side if adverse else side for side in shares.sides],
            kind=np.full_like(first, 0 if of_decisions else -1),
            agreement=agreement and (lambda: np.tile(agreement(), 2)[kept]),
            shares=shares,
            to_reference=reference is not None,
            adverse=bool(adverse),
        )

    @classmethod
    def of_rate(
        cls, known: Bools, rates: RatePairs, agreement: Callable[[], Floats] | None = None
    ) -> "Ratios":
        """Compare a rate as it is, whichever decision is the favourable one."""
        return replace(cls.of(known, rates, None, True, False, agreement), either_way=True)

    def pair(self, index: int, defined: bool = True) -> Pair:
        return super().pair(index, defined)._replace(of_the_rest=self.adverse)

    def _sets_against(self, suspects: Bools) -> Bools:
        return super()._sets_against(suspects) & (suspects[self.first] | self.either_way)

    @property
    def is_one_sided(self) -> bool:
        return not self.either_way

    @property
    def _tests(self) -> int:
        return len(self.first) // (1 if self.to_reference else 2)

    @property
    def _values(self) -> Floats:
        with np.errstate(all="ignore"):
            return np.divide(*self.shares.sides)

    def worst(self, level: Level) -> Estimate:
        """Estimate the lowest ratio. Its ends are found as those of the largest gap are."""
        values = self._values
        if not np.isfinite(values).any():
            return Estimate()
        pairs, value = self._tests, float(np.nanmin(values))
        least = self.shares.ratio_ends(level.critical(pairs if level.at_once else 1))[0]
        low = float(np.nan_to_num(least).min())
        high = float(np.nanmin(self.shares.ratio_ends(level.critical(pairs))[1]))
        if self.to_reference:
            return Estimate(value, min(low, value), max(high, value))
        return Estimate.of(value, low, high)

    def _badness(self, z: float) -> tuple[Floats, Floats, Floats]:
        low, high = self.shares.ratio_ends(z)
        # A rate of 0 is worst beside the highest.
        worst = np.where(self._values == 0, np.finfo(float).eps * self.shares.sides[1], 0)
        return worst - self._values, -high, -low
