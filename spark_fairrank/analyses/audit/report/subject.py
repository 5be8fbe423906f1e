"""An audit's results, with the choices that every part of the report shares."""

from functools import cached_property

from spark_fairrank.analyses.audit.results import Results
from spark_fairrank.analyses.audit.scenarios import Scenario
from spark_fairrank.checks.finding import holds_back
from spark_fairrank.figures import FIGURES, words
from spark_fairrank.figures.decisions import EQUALIZED_ODDS_GAP, SELECTION_RATE_GAP
from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.figures.queries import EXPOSURE_RATIO
from spark_fairrank.figures.ranking import XAUC_GAP
from spark_fairrank.figures.scores import ABOVE_MEDIAN_RATIO
from spark_fairrank.methods.protocol import Wording
from spark_fairrank.stats.contrasts import Pair

_MOST_PLOTTED = 12


class Subject:
    def __init__(self, results: Results) -> None:
        self.results, self.settings, self.groups = results, results.settings, results.groups
        self.now, self.comparison = results.now, results.comparison
        self.compared = [i for i, group in enumerate(self.groups) if group.key is not None]
        self.labelled = self.settings.label_col is not None
        self.scored = self.settings.score_col is not None
        self.has_decisions = "selection_rate" in self.now.figures
        self.level = f"{100 * self.settings.confidence:g}%"

        # The main gap is what the model was fitted to close or, with none, that nearest to people.
        main = EQUALIZED_ODDS_GAP if self.has_decisions else XAUC_GAP
        self.before, self.wording = self.now, Wording()
        if self.comparison:
            method, fitted = self.comparison.method, self.comparison.model.settings
            main, self.wording = (
                FIGURES[method.gap(fitted)],
                method.wording(fitted, bool(self.settings.adverse)),
            )
            self.before = self.comparison.before.scenario
        self.ranking_gap = XAUC_GAP if main.of_decisions or main.miscounts else main
        self.decision_gap = main if main.of_decisions else EQUALIZED_ODDS_GAP
        if Needs.LABELS in self.ranking_gap.needs and not self.labelled:
            self.ranking_gap = EXPOSURE_RATIO if self.settings.queries else ABOVE_MEDIAN_RATIO
        distorted = not all(doubt.check.can_fail for doubt in results.review.doubts)
        if Needs.LABELS in self.decision_gap.needs and (distorted or not self.labelled):
            self.decision_gap = SELECTION_RATE_GAP
        self.main_gap = self.decision_gap if main.of_decisions else self.ranking_gap
        if main.miscounts and self.labelled:
            self.main_gap = main

    def distorted(self, figure: Figure) -> bool:
        """Return whether a fault in the rows keeps the figure from describing even those rows."""
        accept, found = self.settings.accept, self.results.review.of_rows
        return any(
            holds_back(d.check, figure, self.settings) for d in found if d.code not in accept
        )

    def doubted(self, figure: Figure) -> bool:
        return any(holds_back(d.check, figure, self.settings) for d in self.results.review.doubts)

    def meaning(self, figure: Figure) -> str:
        return figure.meaning_where(self.settings.adverse)

    def changes(self, figure: Figure) -> bool:
        """Return whether the model changes a figure.

        It changes figures of the same kind as its own gap, and decisions that are cut from its
        scores.
        """
        if not self.comparison or figure.name not in self.before.figures:
            return False
        by_score = self.settings.threshold is not None or bool(self.settings.top_k)
        of_decisions = figure.of_decisions and self.has_decisions
        return (of_decisions and by_score) or of_decisions == self.main_gap.of_decisions

    def stages(self, figure: Figure) -> list[tuple[str, Scenario]]:
        """Return the scenarios before and after, or one unnamed scenario if nothing changes."""
        if self.changes(figure):
            return [("before", self.before), ("after", self.now)]
        return [("", self.now)]

    def label(self, position: int) -> str:
        """Return a group's name, shortened for a sentence and then numbered to keep it apart."""
        name = words.visible(self.groups[position].name)
        short = words.shortened(name)
        return name if short == name else f"{short} #{position + 1}"

    def pair_behind(self, figure: Figure, scenario: Scenario) -> Pair | None:
        if not (figure.contrasts and scenario.figures[figure.name].defined):
            return None
        return figure.contrasts(scenario.inputs).worst_pair(scenario.inputs.level)

    def furthest_off(self, scenario: Scenario) -> int | None:
        """Return the group whose scores are most surely not its chances."""
        return scenario.inputs.miscounts.clearest(scenario.inputs.level)

    @cached_property
    def labels(self) -> list[str]:
        return list(map(self.label, range(len(self.groups))))

    @cached_property
    def plotted(self) -> list[int]:
        """The groups that the main gap lies between, then the largest, in the tables' order."""
        pairs = (
            self.pair_behind(self.main_gap, scenario) for _, scenario in self.stages(self.main_gap)
        )
        named = [position for pair in pairs if pair for position in (pair.ahead, pair.behind)]
        if self.main_gap.miscounts:
            off = (self.furthest_off(scenario) for scenario in (self.before, self.now))
            named = [position for position in off if position is not None]
        by_size = sorted(self.compared, key=lambda i: -self.groups[i].weight)
        wanted = dict.fromkeys([*named, *by_size, *range(len(self.groups))])
        return sorted(list(wanted)[:_MOST_PLOTTED])

    @property
    def decisions_before(self) -> str:
        """Where the audited decisions, or those before the model, come from."""
        if not self.comparison and self.results.model and self.results.model.fallback.decides:
            return "the model"
        if self.settings.selection_col:
            return f"the column {words.quoted(words.shortened(self.settings.selection_col))}"
        if self.settings.top_k:
            return f"being in a query's first {self.settings.top_k:,}"
        return self.baseline

    @property
    def baseline(self) -> str:
        """The decision that gains and losses are counted against, in words."""
        if self.settings.threshold is None:
            return "the group-blind threshold"
        if not (self.results.model and self.results.model.fallback.calibrates):
            return f"selecting {self.scores_from(self.settings.threshold)}"
        return f"selecting chances of {self.settings.threshold:.6g} or more"

    def scores_from(self, threshold: float) -> str:
        return f"scores of {threshold:.6g} or {'more' if self.settings.sign > 0 else 'less'}"
