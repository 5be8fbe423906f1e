"""What one declaration says of a figure. The gate, evaluator, text, JSON and report all read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs
from spark_fairrank.auditing.statistics.intervals import Estimate
from spark_fairrank.core.scores.table import Floats

Value = TypeVar("Value")


@dataclass(frozen=True)
class GroupFigure(Generic[Value]):
    """A value for each group."""

    name: str
    needs: Needs
    compute: Callable[[FigureInputs], Sequence[Value] | Floats]
    # The report's table and column for it, if any, and how a plain number is spelt there.
    table: str = ""
    title: str = ""
    spell: Callable[[float], str] | None = None
    # How the report compares the groups ``ahead`` and ``behind``, at ``high`` and ``low``.
    contrast: str = ""


@dataclass(frozen=True)
class Figure:
    """An overall figure from 0 to 1, with an interval."""

    name: str
    title: str
    meaning: str
    needs: Needs
    compute: Callable[[FigureInputs], Estimate]
    higher_is_better: bool = False
    # The groups' own figures that a gap or ratio lies between.
    between: tuple[GroupFigure[Estimate], ...] = ()
    # Whether an audit that lacks what it needs lists it as undefined, and does not leave it out.
    always_listed: bool = False
    # For a ratio, which is of those not selected where being selected is adverse.
    adverse_meaning: str = ""
    # The most that it could be off where scores are counted into bins.
    binning_error: Callable[[FigureInputs], float] | None = None

    @property
    def term(self) -> str:
        """The title as it reads inside a sentence."""
        return self.title if self.title[1].isupper() else self.title[0].lower() + self.title[1:]

    @property
    def of_decisions(self) -> bool:
        return Needs.DECISIONS in self.needs
