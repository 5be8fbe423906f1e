"""How the report spells numbers and names. NaN is undefined."""

import re
from collections.abc import Callable, Iterable
from math import floor, inf, isfinite, isnan, log10

from spark_fairrank.core.lines import visible, without_invisible
from spark_fairrank.stats.intervals import FOUR_FIFTHS, Estimate, meets_four_fifths

UNDEFINED = "undefined"
# A name is cut only in a sentence or a plot, and never in a table.
_LONGEST_NAME, _LONGEST_IN_A_PLOT = 90, 36


def number(value: float) -> str:
    if isnan(value):
        return UNDEFINED
    if value == inf:
        return "infinite"
    # Rounding must not lift a ratio that misses four-fifths onto it.
    if value >= FOUR_FIFTHS - 5e-4 and not meets_four_fifths(value):
        return f"{min(value, 0.7999):.4f}"
    return f"{value:z.3f}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else UNDEFINED if isnan(value) else f"{value:.3f}"


def percent(value: float) -> str:
    if isnan(value):
        return UNDEFINED
    return "<0.1%" if 1e-12 < value < 5e-4 else f"{value:z.1%}"


def amount(value: float) -> str:
    """A count, which weights and chances can make fractional."""
    if isnan(value):
        return UNDEFINED
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def score(value: float) -> str:
    if isnan(value):
        return UNDEFINED
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"


def quantity(value: float) -> str:
    """An amount in an outcome's own units, to four significant digits but at most six decimals."""
    if not isfinite(value):
        return UNDEFINED if isnan(value) else "infinity" if value > 0 else "-infinity"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:z.3g}"
    return f"{value:,.{min(max(3 - floor(log10(abs(value))), 0), 6)}f}"


def change(value: float) -> str:
    return f"{value:+z.4f}" if isfinite(value) else quantity(value)


def points(change: float) -> str:
    return f"{100 * change:+z.1f} points"


def interval(found: Estimate, spell: Callable[[float], str] = number) -> str:
    return f"{spell(found.low)} to {spell(found.high)}" if found.defined else ""


def with_interval(found: Estimate, spell: Callable[[float], str] = number) -> str:
    return f"{spell(found.value)} ({interval(found, spell)})" if found.defined else UNDEFINED


def shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    name, half = visible(name), longest // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[-half + 1 :]}"


def for_a_plot(name: str) -> str:
    return shortened(name, _LONGEST_IN_A_PLOT)


def quoted(name: str) -> str:
    # Isolated, so that a right-to-left name cannot reorder the numbers beside it.
    return f"“{name}”" if name.isascii() else f"“\u2068{name}\u2069”"


def listed(names: Iterable[str]) -> str:
    """List names for a sentence of the report."""
    return some_of(list(map(shortened, names)))


def named(names: Iterable[str]) -> str:
    """List names for plain text, which should hold no invisible marks."""
    return without_invisible(listed(names))


def isolated(text: str) -> str:
    """Prepare plain text for the report, with each quoted name isolated."""
    return re.sub("“(.*?)”", lambda name: quoted(name[1]), visible(text))


def some_of(names: list[str], most: int = 5) -> str:
    shown = [quoted(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
