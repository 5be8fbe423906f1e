"""What a notebook shows of a model or a gate."""

from collections.abc import Sequence
from html import escape

from spark_fairrank.core.lines import visible

_MOST_LINES = 24


def card(title: str, lines: Sequence[str], table: str = "", colour: str = "#0072b2") -> str:
    """HTML with no script, in the notebook's own colours but for its edge. ``table`` is text."""
    parts = [f"<b>{escape(title)}</b>"]
    style = "margin:.2em 0;white-space:pre-wrap"
    parts += [f'<div style="{style}">{line}</div>' for line in _first(lines)]
    if table:
        parts.append(
            '<pre style="margin:.6em 0 0">' + "\n".join(_first(table.split("\n"))) + "</pre>"
        )
    return f'<div style="border-left:4px solid {colour};padding:.2em .8em">{"".join(parts)}</div>'


def _first(lines: Sequence[str]) -> list[str]:
    more = [f"… and {len(lines) - _MOST_LINES:,} more lines"] if len(lines) > _MOST_LINES else []
    return [escape(visible(line)) for line in (*lines[:_MOST_LINES], *more)]
