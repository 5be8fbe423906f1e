"""The figures before a model, after it and group-blind. Each is computed when first read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.auditing.analysis.joining import joined
from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.auditing.figures import EVERY_FIGURE, FIGURES, GROUP_FIGURES
from spark_fairrank.auditing.figures.declaration import Figure, GroupFigure, Value
from spark_fairrank.auditing.figures.group_scores import Scores
from spark_fairrank.auditing.figures.inputs import Adjustment, FigureInputs, Needs
from spark_fairrank.auditing.statistics.drift import Drift
from spark_fairrank.auditing.statistics.intervals import Estimate, Level
from spark_fairrank.auditing.statistics.paired import Paired
from spark_fairrank.auditing.statistics.selection import Selection
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.tabulation import Tabulation, sum_by_label
from spark_fairrank.core.rules import Rule
from spark_fairrank.core.scores.counts import Regrouping
from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.methods.protocol import Method
from spark_fairrank.methods.registry import METHODS


class Figures(Mapping[str, Estimate]):
    """Figures by name, computed lazily: of hundreds of segments, a gate reads one or two each."""

    def __init__(self, inputs: Any, figures: Iterable[Figure] = ()) -> None:
        self._inputs = inputs
        self._found: dict[str, Estimate | None] = dict.fromkeys(figure.name for figure in figures)

    def of(self, inputs: Any) -> "Figures":
        """Return the same figures of other inputs."""
        return Figures(inputs, map(EVERY_FIGURE.__getitem__, self))

    def __getitem__(self, name: str) -> Estimate:
        if (found := self._found[name]) is None:
            figure, inputs = EVERY_FIGURE[name], self._inputs
            found = figure.compute(inputs) if inputs.has(figure.needs) else Estimate()
            self._found[name] = found
        return found

    def __setitem__(self, name: str, found: Estimate) -> None:
        self._found[name] = found

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)


@dataclass(frozen=True, eq=False)
class Scenario:
    """The figures for one set of scores and decisions, such as those after a model."""

    inputs: FigureInputs

    @property
    def listed(self) -> list[Figure]:
        return [f for f in FIGURES.values() if f.always_listed or self.inputs.has(f.needs)]

    @cached_property
    def figures(self) -> Figures:
        return Figures(self.inputs, self.listed)

    @cached_property
    def by_group(self) -> dict[str, Any]:
        return {f.name: f.compute(self.inputs) for f in GROUP_FIGURES if self.inputs.has(f.needs)}

    @property
    def xauc(self) -> Floats | None:
        return self.inputs.scores.ranking.xauc if self._is_ranked else None

    @property
    def binning_error(self) -> dict[str, float] | None:
        known = (f for f in self.listed if self.inputs.has(f.needs))
        bounds = {f.name: f.binning_error(self.inputs) for f in known if f.binning_error}
        return bounds if self._is_ranked or any(bounds.values()) else None

    @property
    def _is_ranked(self) -> bool:
        return self.inputs.has(Needs.SCORES | Needs.LABELS)

    @property
    def outcomes(self) -> Outcomes | None:
        judged = self.inputs.has(Needs.LABELS | Needs.DECISIONS)
        return self.inputs.selection.outcomes if judged else None

    def __getitem__(self, figure: GroupFigure[Value]) -> Sequence[Value]:
        return self.by_group[figure.name]


class Option(NamedTuple):
    """A scenario with its accuracy, as the model's method measures that."""

    scenario: Scenario
    model: FittedModel

    @property
    def accuracy(self) -> float:
        """The measure that the model's method trades."""
        settings, auc = self.model.settings, self.scenario.figures["auc"].value
        return METHODS[settings.method].accuracy(settings, auc, self.scenario.outcomes)


@dataclass(frozen=True)
class Comparison:
    """A model's results beside those before it, and beside those of its group-blind fallback."""

    model: FittedModel
    before: Option
    after: Option
    blind: Option
    blind_threshold: float | None

    @property
    def method(self) -> Method[Any, Any]:
        return METHODS[self.model.settings.method]

    @property
    def cost(self) -> float:
        return self.method.cost.sign * (self.after.accuracy - self.before.accuracy) + 0.0


def scenarios_of(
    data: Tabulation, request: Request
) -> tuple[Scenario, Scenario | None, Comparison | None]:
    """Return the scenario after any model, the one before it, and their comparison."""
    given, keys = _inputs_of(data, request), list(data.table.groups)
    if request.stand_in:
        rules = [request.stand_in.oriented(request.settings.sign)] * len(keys)
        after = given.under(rules, data.query_counts[-1] if data.query_counts else None)
        return Scenario(after), Scenario(_before(given, after, request.stand_in)), None
    if request.model is None:
        return Scenario(given), None, None
    if not request.model.segments:
        comparison = _compare(given, data, request.model)
        return comparison.after.scenario, comparison.before.scenario, comparison
    parts = {segment: part for segment, part in data.segments.items() if part}
    join = Regrouping(keys, [list(part.table.groups) for part in parts.values()])
    each = [scenarios_of(part, request.in_segment(segment)) for segment, part in parts.items()]
    afters = [now.inputs for now, _, _ in each]
    befores = [(before or now).inputs for now, before, _ in each]
    groups = request.known_among(keys), request.reference_among(keys)
    # Rows of different segments may compete, so these are not always the sums of the parts'.
    first, last = (data.query_counts[end] if data.query_counts else None for end in (0, -1))
    now, before = joined(afters, join, *groups, last), joined(befores, join, *groups, first)
    return Scenario(now), Scenario(before), None


def _inputs_of(data: Tabulation, request: Request) -> FigureInputs:
    settings, keys = request.settings, list(data.table.groups)
    known = request.known_among(keys)
    scores = Scores(data.table.parts, known, data.query_counts[0] if data.query_counts else None)
    counted = scores.first_k if settings.top_k else None
    with_unscored = Scores(data.all_rows, known) if data.all_rows else None
    if data.decided:
        sums = [
            sum_by_label(rows.terms, rows.label, rows.bucket if settings.clustered else None)
            for rows in data.decided
        ]
        counted = Selection(np.stack(sums, axis=2), (with_unscored or scores).clusters)
    level, reference = Level(settings.confidence, settings.clustered), request.reference_among(keys)
    return FigureInputs(
        settings, level, scores, counted, reference=reference, with_unscored=with_unscored
    )


def _before(given: FigureInputs, blind: FigureInputs, fallback: Rule) -> FigureInputs:
    """Return the inputs before a model. Its fallback stands in for decisions that they lack."""
    if fallback.decides and not given.has(Needs.DECISIONS):
        return blind
    threshold = given.settings.threshold
    if fallback.calibrates and threshold is not None and not given.scores_are_chances:
        # The threshold is a chance, which these scores reach only through the common curve.
        [cut] = fallback.decision_cuts(threshold)
        return replace(given, settings=replace(given.settings, threshold=float(cut)))
    return given


def _compare(given: FigureInputs, data: Tabulation, model: FittedModel) -> Comparison:
    table, counts = data.table, data.query_counts[-1] if data.query_counts else None
    settings = given.settings
    rules = [model.rule_for(key).oriented(settings.sign) for key in table.groups]
    common = model.fallback.oriented(settings.sign)
    # One rule for all groups changes no order, so the counts inside queries stay.
    blind = given.under([common] * len(rules), given.query_counts)
    earlier = given.cell_decisions or blind.cell_decisions or [np.zeros(1)] * len(rules)
    if common.calibrates:
        earlier = [g.middle if given.scores_are_chances else common(g.middle) for g in table.parts]
    moves = []
    for rule, group, chances in zip(rules, table.parts, earlier, strict=True):
        change = rule.change(group.middle, chances) * (-1 if settings.adverse else 1)
        moves.append(np.maximum([change, -change], 0) @ (group.weight / (group.total or np.nan)))
    gains, losses = np.transpose(moves)
    after, paired = given.under(rules, counts), None
    if data.decided and after.chances:
        paired = Paired(table.parts, data.decided, after.chances, given.scores.clusters)
    after = replace(after, adjusted=Adjustment(gains, losses, Drift.of(table, model), paired))

    def option(inputs: FigureInputs) -> Option:
        return Option(Scenario(inputs), model)

    fallback, unadjusted = option(blind), _before(given, blind, model.fallback)
    before = fallback if unadjusted is blind else option(unadjusted)
    threshold = next(iter(model.fallback.decision_cuts(settings.threshold)), None)
    return Comparison(model, before, option(after), fallback, threshold)
