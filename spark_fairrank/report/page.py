"""The HTML templates, and a page inside a notebook."""

import html
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.figures import EVERY_FIGURE, words
from spark_fairrank.report.tables import parameter_rows


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("spark_fairrank.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        words=words, figures=EVERY_FIGURE, group_name=group_name, parameter_rows=parameter_rows
    )
    return environment.get_template(f"{name}.html")


def embedded(page: str) -> str:
    """The page in a frame of its own, which keeps its styles and a notebook's apart."""
    return (
        f'<iframe sandbox="" title="Fairness audit" srcdoc="{html.escape(page)}" '
        'style="width:100%;height:48rem;border:1px solid #c9d0d7;background:#fff"></iframe>'
    )
