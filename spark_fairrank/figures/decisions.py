"""The rates of a decision, with their gaps and ratios."""

from collections.abc import Callable

from spark_fairrank.core.scores.table import NEGATIVE, POSITIVE, Floats
from spark_fairrank.figures import words
from spark_fairrank.figures.declaration import Figure, GroupFigure
from spark_fairrank.figures.inputs import FigureInputs, Needs
from spark_fairrank.figures.rates import RateFigures, largest_gap_in
from spark_fairrank.stats.intervals import shows_four_fifths

_BOTH = Needs.LABELS | Needs.DECISIONS
_TABLE = "Decisions"

_SELECTION = RateFigures(
    "selection_rate", "Selection rate", "share selected", "{high} of {ahead} {selected}"
)
_TPR = RateFigures(
    "tpr", "TPR", "share of positives selected", "{high} of the positives of {ahead} {selected}"
)
_FPR = RateFigures(
    "fpr", "FPR", "share of negatives selected", "{high} of the negatives of {ahead} {selected}"
)
_FNR = RateFigures(
    "fnr", "FNR", "share of positives missed", "{high} of the positives of {ahead} are missed"
)
_PRECISION = RateFigures(
    "precision",
    "Precision",
    "share of the selected who are positive",
    "{high} of those in {ahead} who {selected} are positive",
)
_NPV = RateFigures(
    "npv",
    "NPV",
    "share of those not selected who are negative",
    "{high} of those in {ahead} who are not selected are negative",
)
_ERRORS = RateFigures(
    "error_rate",
    "Error rate",
    "share of decisions that differ from the outcome",
    "{high} of the decisions for {ahead} differ from the outcome",
)


def _count(
    name: str, needs: Needs, compute: Callable[[FigureInputs], Floats]
) -> GroupFigure[float]:
    title = name.replace("_", " ").capitalize()
    return GroupFigure(name, needs, compute, "Counts", title, words.amount)


SELECTED = _count(
    "selected", Needs.DECISIONS, lambda inputs: inputs.selection.outcomes.all_selected
)
OWN_SELECTION_RATE = _SELECTION.by_group()
OWN_IMPACT_RATIO = GroupFigure(
    "impact_ratio",
    Needs.DECISIONS,
    lambda inputs: inputs.ratios_to_highest(of_decisions=True),
    compares=True,
)
MEETS_FOUR_FIFTHS = GroupFigure(
    "meets_four_fifths",
    Needs.DECISIONS,
    lambda inputs: list(map(shows_four_fifths, OWN_IMPACT_RATIO.compute(inputs))),
)
TRUE_POSITIVES = _count(
    "true_positives", _BOTH, lambda inputs: inputs.selection.outcomes.selected[POSITIVE]
)
FALSE_POSITIVES = _count(
    "false_positives", _BOTH, lambda inputs: inputs.selection.outcomes.selected[NEGATIVE]
)
FALSE_NEGATIVES = _count(
    "false_negatives", _BOTH, lambda inputs: inputs.selection.opposite.outcomes.selected[POSITIVE]
)
TRUE_NEGATIVES = _count(
    "true_negatives", _BOTH, lambda inputs: inputs.selection.opposite.outcomes.selected[NEGATIVE]
)
TPR = _TPR.by_group(_TABLE)
FPR = _FPR.by_group(_TABLE)
PRECISION = _PRECISION.by_group(_TABLE)
FNR = _FNR.by_group()
NPV = _NPV.by_group(_TABLE)
OWN_ERROR_RATE = _ERRORS.by_group(_TABLE)
LABELLED_SHARE = GroupFigure(
    "labelled_share",
    Needs.LABELS | Needs.SOME_UNLABELLED,
    lambda inputs: [group.labelled / group.total for group in inputs.all_rows.groups],
    "Size",
    "Labelled",
    words.percent,
)

SELECTION_RATE = _SELECTION.overall("The share of all rows selected.", higher_is_better=True)
SELECTION_RATE_GAP = _SELECTION.gap()
IMPACT_RATIO = Figure.worst_of(
    "impact_ratio",
    "Impact ratio",
    "The lowest selection rate over the highest.",
    Needs.DECISIONS,
    lambda inputs: inputs.ratios(of_decisions=True),
    higher_is_better=True,
    wording=(_SELECTION.wording,),
    rates=(_SELECTION.name,),
    adverse_meaning="The lowest share of a group that is not selected, over the highest.",
)
ADVERSE_RATIO = Figure.worst_of(
    "adverse_ratio",
    "Adverse ratio",
    "The lowest share of a group that is not selected, over the highest.",
    Needs.DECISIONS,
    lambda inputs: inputs.rate_ratios(_SELECTION.name, opposite=not inputs.settings.adverse),
    higher_is_better=True,
    wording=("{high} of {ahead} get the unfavourable decision, against {low} of {behind}",),
    rates=(_SELECTION.name,),
    adverse_meaning=IMPACT_RATIO.meaning,
)
TPR_GAP, TPR_RATIO, LOWEST_TPR = _TPR.gap(), _TPR.ratio(), _TPR.worst_group("lowest")
FNR_RATIO = _FNR.ratio()
FPR_GAP, FPR_RATIO, HIGHEST_FPR = _FPR.gap(), _FPR.ratio(), _FPR.worst_group("highest")
EQUALIZED_ODDS_GAP = largest_gap_in(
    [_TPR, _FPR],
    "equalized_odds_gap",
    "Equalized-odds gap",
    "The larger of the TPR gap and the FPR gap.",
)
PRECISION_GAP, PRECISION_RATIO = _PRECISION.gap(), _PRECISION.ratio()
LOWEST_PRECISION = _PRECISION.worst_group("lowest")
NPV_GAP = _NPV.gap()
ERROR_RATE = _ERRORS.overall(f"The {_ERRORS.meaning}.")
ERROR_RATE_GAP = _ERRORS.gap()
