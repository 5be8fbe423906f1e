"""The groups as a gate compares them, and its figures under other assumptions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from spark_fairrank.auditing.analysis.doubts import about_clusters
from spark_fairrank.auditing.analysis.groups import Group
from spark_fairrank.auditing.analysis.joining import regrouped
from spark_fairrank.auditing.analysis.scenarios import Figures
from spark_fairrank.auditing.analysis.together import Together
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.figures.declaration import Figure
from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs
from spark_fairrank.auditing.figures.scores import ABOVE_MEDIAN_RATIO
from spark_fairrank.auditing.statistics.intervals import Estimate, Level
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rows.canonical import unused_name
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.screening import Lost
from spark_fairrank.core.scores.counts import add_along
from spark_fairrank.core.scores.table import LABELS, Bools, Floats
from spark_fairrank.core.settings import AuditSettings

# Kinds of rows left out. The last lack only a segment, and a column holds their decisions.
WITH_SCORE, WITHOUT_SCORE, DECIDED = _KINDS = range(3)


class Losses(NamedTuple):
    """The invalid rows that were left out."""

    # By [kind, label, group].
    weights: Floats
    rows: int
    # Whether a row without a score may still have had a decision: not from a threshold or a model.
    decided_anyway: bool
    # Whether the weights also have a part of the rows that are in no segment.
    with_unplaced: bool = False

    @classmethod
    def of(cls, lost: Sequence[Lost], groups: Sequence[Group], decided_anyway: bool) -> "Losses":
        position = {group.key: index for index, group in enumerate(groups)}
        shares = np.zeros((len(_KINDS), len(LABELS), len(groups)))
        for each in lost:
            if each.key in position:
                kind = WITHOUT_SCORE if each.fault == Fault.SCORE else WITH_SCORE
                kind = DECIDED if decided_anyway and each.selected is not None else kind
                shares[kind, each.label, position[each.key]] += each.share
        kept = sum(group.weight for group in groups)
        return cls(shares * kept, sum(each.rows for each in lost), decided_anyway)


class Measured(Protocol):
    """What a gate asks of the inputs of any figure. They are a dataclass."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def settings(self) -> AuditSettings: ...
    @property
    def level(self) -> Level: ...
    @property
    def known(self) -> Bools: ...
    @property
    def reference(self) -> int | None: ...
    def has(self, needs: Needs) -> bool: ...
    def at(self, level: Level) -> Self: ...
    def comparing(self, known: Bools) -> Self: ...


Inputs = TypeVar("Inputs", bound=Measured, covariant=True)


@dataclass(frozen=True, eq=False)
class GroupView(ABC, Generic[Inputs]):
    """All that a gate needs to judge a limit, whether on an audit or on a disparity."""

    inputs: Inputs
    figures: Figures
    groups: Sequence[Group]
    losses: Losses

    @abstractmethod
    def at_worst(self, figure: Figure) -> Estimate | None:
        """Return a figure of counts or rates, allowing for rows left out or a few heavy ones."""

    @abstractmethod
    def joining(self, small: Bools) -> Self:
        """Return the view in which some groups are one, which comes last."""

    @abstractmethod
    def cluster_doubts(self) -> Iterator[Notice]: ...

    def unsettled_by_rows(self, figure: Figure, allows: Callable[[float], bool]) -> str:
        """Say why no number of rows would settle a limit."""
        return "It is too near the limit for more rows to settle it."

    @property
    def names(self) -> list[str]:
        return [group.name for group in self.groups]

    @property
    def unknown(self) -> Bools:
        return np.array([group.key is None for group in self.groups])

    @property
    def unknown_share(self) -> float:
        return sum(group.share for group in self.groups if group.key is None)

    def at(self, figure: Figure, level: Level) -> Estimate:
        return figure.compute(self.inputs.at(level))

    def reversed(self, figure: Figure) -> Estimate | None:
        """Return a ratio as if being selected were bad where it is taken as good, or vice versa."""
        if not figure.adverse_meaning:
            return None
        settings = self.inputs.settings
        other = replace(settings, adverse=not settings.adverse)
        return figure.compute(replace(self.inputs, settings=other))

    def with_unknown(self, figure: Figure) -> Estimate | None:
        """Return a gap or ratio with the rows that have no group as one more group."""
        if not (figure.is_worst_of_groups and self.unknown.any()):
            return None
        return figure.compute(self.inputs.comparing(self.inputs.known | self.unknown))

    def shares(self) -> Floats:
        """Each group's share of the rows. Those left out count, or losing them would hide it."""
        weights = [group.weight for group in self.groups] + self.losses.weights.sum(axis=(0, 1))
        return weights / weights.sum()

    def without(self, left: Bools) -> Self:
        """Return the view in which some groups are compared with none."""
        inputs = self.inputs.comparing(self.inputs.known & ~left)
        return replace(self, inputs=inputs, figures=self.figures.of(inputs))

    def _joined(self, small: Bools) -> tuple[list[int], list[Group], Losses]:
        """Return each group's position once the small ones are one, and those groups."""
        members = list(compress(self.groups, small))
        name = unused_name("(small groups)", self.names)
        rows, weight, share = (
            sum(getattr(g, n) for g in members) for n in ("rows", "weight", "share")
        )
        groups = [*compress(self.groups, ~small), Group(name, (name,), rows, weight, share, np.nan)]
        targets = np.where(small, len(groups) - 1, np.cumsum(~small) - 1).tolist()
        lost = add_along(self.losses.weights, 2, np.eye(len(groups))[:, targets])
        return targets, groups, self.losses._replace(weights=lost)


AnyView = GroupView[Measured]


class View(GroupView[FigureInputs | Together]):
    """The view of an audit."""

    @classmethod
    def of(cls, inputs: FigureInputs | Together, groups: Sequence[Group], losses: Losses) -> Self:
        return cls(inputs, Figures(inputs, FIGURES.values()), groups, losses)

    def cluster_doubts(self) -> Iterator[Notice]:
        return about_clusters(self.inputs.everyone, self.inputs.known, self.names)

    def unsettled_by_rows(self, figure: Figure, allows: Callable[[float], bool]) -> str:
        parts = self.inputs.cells.parts if isinstance(self.inputs, Together) else [self.inputs]
        text = super().unsettled_by_rows(figure, allows)
        if all(table.exact for part in parts for own in part.scores.tables for table in own):
            return text
        return f"{text.removesuffix('.')}, given the error from binning."

    def at_worst(self, figure: Figure) -> Estimate | None:
        weights = self.losses.weights
        if figure.miscounts:
            return figure.miscounts(self.inputs).at_worst(self.inputs.level, weights.sum(axis=0))
        if not (figure.contrasts and (figure.of_decisions or figure is ABOVE_MEDIAN_RATIO)):
            return None
        if not (figure.of_decisions and self.inputs.has(Needs.DECISIONS)):
            lost = weights[WITH_SCORE] + weights[DECIDED]
        elif self.losses.decided_anyway or weights[WITH_SCORE].any():
            lost = weights[WITH_SCORE] + weights[WITHOUT_SCORE]
        else:
            lost = weights[WITH_SCORE]
        if not (lost.any() or self.inputs.settings.weighted):
            return None
        return figure.compute(replace(self.inputs, lost=lost))

    def only(self, segments: Sequence[int]) -> "View":
        """Return the view of some of the segments that this one has together."""
        assert isinstance(self.inputs, Together)
        return View.of(self.inputs.only(segments), self.groups, self.losses)

    def segment(self, index: int) -> "View":
        """Return the view of one of those segments. Its groups keep their sizes in all of them."""
        assert isinstance(self.inputs, Together)
        positions = self.inputs.cells.positions[index]
        losses = self.losses._replace(weights=self.losses.weights[..., positions])
        return View.of(self.inputs.segment(index), [self.groups[i] for i in positions], losses)

    def joining(self, small: Bools) -> Self:
        if small.sum() == 1:
            return self
        targets, groups, losses = self._joined(small)
        inputs, known = self.inputs, np.append(self.inputs.known[~small], True)
        if isinstance(inputs, Together):
            return self.of(inputs.regrouped(targets, known), groups, losses)
        return self.of(regrouped(inputs, targets, known), groups, losses)
