"""Renders an audit's results as one self-contained HTML page."""

from spark_fairrank.analyses.audit.by_column import Column
from spark_fairrank.analyses.audit.report import prose, tables
from spark_fairrank.analyses.audit.report.across import across
from spark_fairrank.analyses.audit.report.plots import plots
from spark_fairrank.analyses.audit.report.subject import Subject
from spark_fairrank.analyses.audit.results import Results
from spark_fairrank.analyses.audit.segments import Segments
from spark_fairrank.core.explain import rule_text
from spark_fairrank.core.notices import Notice
from spark_fairrank.figures import FIGURES
from spark_fairrank.gate.verdict import Gate
from spark_fairrank.methods.protocol import FrontierPoint
from spark_fairrank.methods.registry import METHODS
from spark_fairrank.report.page import template
from spark_fairrank.report.ruling import ruling

_MOST_CARDS = 4


def render_page(
    results: Results,
    notices: list[Notice],
    frontier: list[FrontierPoint] | None,
    versions: dict[str, str],
    gate: Gate | None,
    levelled: Results | None,
    segments: Segments,
    columns: list[Column],
) -> str:
    """The page needs no network and runs no script."""
    audit = Subject(results)
    listed = [
        figure
        for figure in map(FIGURES.__getitem__, results.now.figures)
        if not figure.always_listed or results.now.xauc is not None
    ]
    gated = [] if gate is None else [limit.name for limit in gate._limits]
    leading = [FIGURES[name] for name in dict.fromkeys([*gated, *_key_figures(audit)])]
    return template("page").render(
        prose=prose,
        tables=tables,
        rule_text=rule_text,
        methods=METHODS,
        audit=audit,
        comparison=results.comparison,
        frontier=frontier,
        versions=versions,
        gate=gate,
        ruling=None if gate is None else ruling(gate, audit.settings.adverse, bool(results.model)),
        levelled=levelled,
        across=across(results, segments, gate) if segments else None,
        columns=columns,
        key_figures=[figure for figure in leading if figure in listed][:_MOST_CARDS],
        listed_figures=sorted(listed, key=lambda figure: not audit.changes(figure)),
        notices=notices,
        plots=plots(audit, frontier),
    )


def _key_figures(audit: Subject) -> list[str]:
    if audit.main_gap.of_decisions:
        accuracy = "error_rate" if audit.labelled else "selection_rate"
        last = "coin_share" if "coin_share" in audit.now.figures else audit.ranking_gap.name
        return [audit.main_gap.name, "impact_ratio", accuracy, last]
    names = ["xauc_gap", "prf_gap", "auc"] if audit.labelled else []
    if audit.settings.queries:
        names = ["xauc_gap", "exposure_ratio", "ndcg"] if audit.labelled else ["exposure_ratio"]
        return [*names, *(["impact_ratio"] if audit.has_decisions else [])]
    if audit.main_gap.name not in names:
        names = [audit.main_gap.name, *(name for name in names if name != "prf_gap")]
    return [*names, "impact_ratio" if audit.has_decisions else "above_median_ratio"]
