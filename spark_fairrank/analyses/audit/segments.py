"""Picks and orders the figures that the short outputs show, for all rows and for each segment."""

from collections.abc import Collection, Mapping
from math import inf

from spark_fairrank.analyses.audit.results import Results
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.figures import FIGURES
from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.methods.registry import METHODS
from spark_fairrank.stats.intervals import Estimate

# None for a segment whose rows are all invalid.
Segments = Mapping[GroupKey, Results | None]


def figure_in(segment: Results | None, name: str) -> Estimate:
    return segment.now.figures.get(name, Estimate()) if segment else Estimate()


def few_figures(results: Results, gated: Collection[str] = ()) -> list[str]:
    """Name the figures that suit the input, those that a model closes, and those that are gated."""
    inputs, model = results.now.inputs, results.model
    names = {"auc", "xauc_gap", "exposure_ratio", "ndcg", "reference_ratio"}
    names |= {"selection_rate", "impact_ratio", "tpr_gap", "fpr_gap", "precision_gap", "error_rate"}
    names |= {"coin_share", "score_drift"}
    if not inputs.has(Needs.DECISIONS):
        names |= {"prf_gap", "above_median_ratio", "ks_gap", "calibration_gap"}
    elif not inputs.has(Needs.LABELS):
        names.add("selection_rate_gap")
    if results.settings.adverse:
        names.add("adverse_ratio")
    if model:
        method = METHODS[model.settings.method]
        names |= {
            method.gap(model.settings),
            *(own.figure for own in method.limits(model.settings)),
        }
    suited = {name for name in names if inputs.has(FIGURES[name].needs)}
    return [name for name in results.now.figures if name in suited or name in gated]


def main_figures(overall: Results) -> list[Figure]:
    """List the figures to show for each segment, with those of decisions first."""
    inputs = overall.now.inputs
    names = ["impact_ratio", "equalized_odds_gap", "xauc_gap", "exposure_ratio"]
    if not inputs.has(Needs.DECISIONS) and not inputs.has(Needs.LABELS):
        names.append("above_median_ratio")
    return [FIGURES[name] for name in names if inputs.has(FIGURES[name].needs)]


def worst_first(segments: Segments, figure: Figure) -> list[GroupKey]:
    def goodness(key: GroupKey) -> float:
        found = figure_in(segments[key], figure.name)
        return (found.value if figure.higher_is_better else -found.value) if found.defined else inf

    return sorted(segments, key=goodness)
