"""An audit's document as one self-contained HTML page."""

import html
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from spark_fairrank.report import finding, tables, words
from spark_fairrank.report.caveats import caveats
from spark_fairrank.report.document import Document
from spark_fairrank.report.plots import plots


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("spark_fairrank.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")


def render_page(document: dict[str, Any]) -> str:
    """The report for what ``Audit.to_dict`` returns. It needs no network and runs no script."""
    doc = Document(document)
    return _template().render(
        doc=doc,
        words=words,
        scope=finding.scope(doc),
        headline=finding.headline(doc),
        points=finding.points(doc),
        caveats=caveats(doc),
        key_figures=_key_figures(doc),
        figure_names=_figure_names(doc),
        plots=plots(doc),
        matrices=tables.xauc_matrices(doc),
        group_tables=list(tables.group_tables(doc)),
        effects=tables.effects_table(doc, doc.model) if doc.model else None,
        parameter_rows=tables.parameter_rows,
    )


def _figure_names(doc: Document) -> list[str]:
    """What the model changes comes first."""
    unknowable = () if doc.labelled else ("auc", "xauc_gap", "prf_gap")
    names = [n for n in words.FIGURES if n in doc.now["figures"] and n not in unknowable]
    return sorted(names, key=lambda name: not doc.changes(name))


def _key_figures(doc: Document) -> list[str]:
    if doc.has_decisions and not doc.scores_change:
        accuracy = "error_rate" if doc.labelled else "selection_rate"
        names = [doc.main_gap, "impact_ratio", accuracy]
        return [*names, "coin_share" if doc.model else doc.ranking_gap]
    names = ["xauc_gap", "prf_gap", "auc"] if doc.labelled else []
    return [*names, "impact_ratio" if doc.has_decisions else "above_median_ratio"]


def embedded(page: str) -> str:
    """The page in a frame of its own, which keeps its styles and a notebook's apart."""
    return (
        f'<iframe sandbox="" title="Fairness audit" srcdoc="{html.escape(page)}" '
        'style="width:100%;height:48rem;border:1px solid #c9d0d7;background:#fff"></iframe>'
    )
