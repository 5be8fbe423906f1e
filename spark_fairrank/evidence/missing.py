"""The table of what is missing from one set of rows: by segment, group, label and decision."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.screening import Lost
from spark_fairrank.core.scores.counts import add_along
from spark_fairrank.core.scores.table import LABELS, Floats, GroupScores
from spark_fairrank.evidence.groups import Group
from spark_fairrank.stats.drift import draws_of
from spark_fairrank.stats.intervals import Rates

# Kinds of rows left out. The last lack only a segment, and a column holds their decisions.
WITH_SCORE, WITHOUT_SCORE, DECIDED = _KINDS = range(3)
# Along the axis of decisions.
NOT_CHOSEN, CHOSEN, UNDECIDED = range(3)


class Testing(NamedTuple):
    """How the rows are tested, where they are one of several segments."""

    segments: int = 1
    # The share of an independent row that a row is worth, given weights and clusters. A small
    # segment cannot show that by itself.
    row_worth: float = 1.0

    @classmethod
    def of(cls, segments: int, groups: Sequence[GroupScores]) -> "Testing":
        """``groups`` have the rows of all segments."""
        if segments < 2:
            return cls()
        return cls(segments, sum(map(draws_of, groups)) / sum(group.rows for group in groups))


ALONE = Testing()


@dataclass(frozen=True, eq=False)
class Missing:
    # The invalid rows that were left out, and their weights by [kind, label, group].
    lost: Sequence[Lost]
    weights: Floats
    # Whether a row without a score may still have had a decision: not from a threshold or a model.
    decided_anyway: bool
    # Their rows, by the name of their fault.
    left_out: Mapping[str, int] = field(default_factory=dict)
    # The rows that count without a score, and the number that count without a label.
    scores: Sequence[Lost] = ()
    unlabelled_rows: int = 0
    # Whether the weights also have a part of the rows that are in no segment.
    with_unplaced: bool = False
    testing: Testing = ALONE
    # The names of groups too small for their missing values to matter to a gate.
    excused: Collection[str] = ()

    @classmethod
    def of(
        cls, lost: Sequence[Lost], groups: Sequence[Group], decided_anyway: bool, **more: Any
    ) -> "Missing":
        position = {group.key: index for index, group in enumerate(groups)}
        shares = np.zeros((len(_KINDS), len(LABELS), len(groups)))
        for each in lost:
            if each.key in position:
                kind = WITHOUT_SCORE if each.fault == Fault.SCORE else WITH_SCORE
                kind = DECIDED if decided_anyway and each.selected is not None else kind
                shares[kind, each.label, position[each.key]] += each.share
        return cls(lost, shares * sum(group.weight for group in groups), decided_anyway, **more)

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.lost)

    def regrouped(self, membership: Floats) -> "Missing":
        return replace(self, weights=add_along(self.weights, 2, membership))

    def unknown_results(self, of_decisions: bool) -> Floats:
        """Return the weight, by [label, group], that could lie on either side of a rate."""
        weights = self.weights
        if not of_decisions:
            return weights[WITH_SCORE] + weights[DECIDED]
        if self.decided_anyway or weights[WITH_SCORE].any():
            return weights[WITH_SCORE] + weights[WITHOUT_SCORE]
        return weights[WITH_SCORE]


class Holes(NamedTuple):
    """The weight that has one kind of value, and that lacks it, by [group, label, decision]."""

    names: list[str]
    present: Floats
    lacking: Floats
    # By group: the rows, and the independent draws, that a unit of weight stands for.
    rows: Floats
    draws: Floats

    def shares(self, *axes: int, per_weight: Floats) -> Rates:
        """Return the share that is present, with these axes summed."""
        present, every = (own.sum(axis=axes) for own in (self.present, self.present + self.lacking))
        with np.errstate(all="ignore"):
            return Rates(present / every, (every.T * per_weight).T)
