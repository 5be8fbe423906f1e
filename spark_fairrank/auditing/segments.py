"""What the text, the JSON, the table and the report say of an audit's segments."""

from collections.abc import Mapping
from math import inf

from spark_fairrank.auditing.evidence import Needs
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.figures.declaration import Figure
from spark_fairrank.auditing.findings import Findings
from spark_fairrank.auditing.intervals import Estimate
from spark_fairrank.core.errors import count_of
from spark_fairrank.core.rows.canonical import GroupKey, group_name

# None for a segment whose rows are all invalid.
Segments = Mapping[GroupKey, Findings | None]

_MOST_LINES = 30


def figure_in(segment: Findings | None, name: str) -> Estimate:
    return segment.now.figures.get(name, Estimate()) if segment else Estimate()


def main_figures(overall: Findings) -> list[Figure]:
    """Those nearest to people first."""
    evidence = overall.now.evidence
    names = ["impact_ratio", "equalized_odds_gap", "xauc_gap", "exposure_ratio"]
    if not evidence.has(Needs.DECISIONS) and not evidence.has(Needs.LABELS):
        names.append("above_median_ratio")
    return [FIGURES[name] for name in names if evidence.has(FIGURES[name].needs)]


def worst_first(segments: Segments, figure: Figure) -> list[GroupKey]:
    def goodness(key: GroupKey) -> float:
        found = figure_in(segments[key], figure.name)
        return (found.value if figure.higher_is_better else -found.value) if found.defined else inf

    return sorted(segments, key=goodness)


def text_of(overall: Findings, segments: Segments) -> list[str]:
    figures, keys, which = main_figures(overall), list(segments), ""
    if len(keys) > _MOST_LINES:
        keys, which = (
            worst_first(segments, figures[0])[:_MOST_LINES],
            f", of which the {_MOST_LINES} worst",
        )
    width = max(len(group_name(key)) for key in keys) + 2
    lines = [f"{count_of(len(segments), 'segment')}{which}:"]
    lines.append(" " * width + "".join(f"{figure.name:29}" for figure in figures))
    for key in keys:
        cells = (f"{figure_in(segments[key], figure.name)!s:29}" for figure in figures)
        lines.append(f"{group_name(key):{width}}{''.join(cells)}")
    return [line.rstrip() for line in lines]
