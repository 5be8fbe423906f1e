"""One declaration of a rate of the confusion matrix gives all the figures that are made of it."""

from dataclasses import dataclass
from typing import Any

from spark_fairrank.core.scores.rates import CONFUSION_RATES
from spark_fairrank.core.scores.table import UNLABELLED
from spark_fairrank.figures.declaration import Figure, GroupFigure
from spark_fairrank.figures.inputs import Compared, Needs
from spark_fairrank.stats.extremes import Extremes
from spark_fairrank.stats.intervals import Estimate


@dataclass(frozen=True)
class RateFigures:
    """``name`` is one of the CONFUSION_RATES, and ``meaning`` completes "the highest ..."."""

    name: str
    title: str
    meaning: str
    # A sentence with the rate ``{high}`` of the group ``{ahead}``.
    of_a_group: str

    @property
    def needs(self) -> Needs:
        needs_none = UNLABELLED in CONFUSION_RATES[self.name].labels
        return Needs.DECISIONS if needs_none else Needs.LABELS | Needs.DECISIONS

    @property
    def wording(self) -> str:
        word = "for" if Needs.LABELS in self.needs else "of"
        return f"{self.of_a_group}, against {{low}} {word} {{behind}}"

    def by_group(self, table: str = "") -> GroupFigure[Estimate]:
        return GroupFigure(
            self.name,
            self.needs,
            lambda inputs: inputs.each(inputs.selection.rate(self.name)),
            table,
            self.title,
        )

    def overall(self, meaning: str, **more: Any) -> Figure:
        return Figure(
            self.name,
            self.title,
            meaning,
            self.needs,
            lambda inputs: inputs.each(inputs.selection.overall_rate(self.name))[0],
            **more,
        )

    def gap(self) -> Figure:
        title = f"{self.title.replace(' ', '-')} gap"
        meaning = f"The largest difference in the {self.meaning}."
        return largest_gap_in([self], f"{self.name}_gap", title, meaning)

    def ratio(self) -> Figure:
        return Figure.worst_of(
            f"{self.name}_ratio",
            f"{self.title} ratio",
            f"The lowest {self.meaning}, over the highest.",
            self.needs,
            lambda inputs: inputs.rate_ratios(self.name),
            higher_is_better=True,
            wording=(self.wording,),
            rates=(self.name,),
        )

    def worst_group(self, end: str) -> Figure:
        """``end`` is "lowest" or "highest"."""

        def extremes(inputs: Compared) -> Extremes:
            return inputs.rate_extremes(self.name, end == "lowest")

        return Figure(
            f"{end}_{self.name}",
            f"{end.title()} {self.title if self.title.isupper() else self.title.lower()}",
            f"The {end} {self.meaning}, of any group.",
            self.needs,
            lambda inputs: extremes(inputs).worst(inputs.level),
            higher_is_better=end == "lowest",
            wording=(self.of_a_group,),
            extremes=extremes,
            rates=(self.name,),
            averaged=True,
        )


def largest_gap_in(rates: list[RateFigures], name: str, title: str, meaning: str) -> Figure:
    names = tuple(rate.name for rate in rates)
    return Figure.worst_of(
        name,
        title,
        meaning,
        rates[0].needs,
        lambda inputs: inputs.rate_gaps(*names),
        wording=tuple(rate.wording for rate in rates),
        rates=names,
    )
