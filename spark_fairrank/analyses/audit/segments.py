"""Picks and orders the figures that the outputs show for each segment."""

from collections.abc import Mapping
from math import inf

from spark_fairrank.analyses.audit.results import Results
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.figures import FIGURES
from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.stats.intervals import Estimate

# None for a segment whose rows are all invalid.
Segments = Mapping[GroupKey, Results | None]


def figure_in(segment: Results | None, name: str) -> Estimate:
    return segment.now.figures.get(name, Estimate()) if segment else Estimate()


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
