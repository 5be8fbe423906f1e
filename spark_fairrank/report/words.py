"""How the report spells numbers and names, and what it calls each figure."""

import re
from collections.abc import Mapping
from typing import Any

from spark_fairrank.core.metrics import FOUR_FIFTHS, meets_four_fifths

UNDEFINED = "undefined"
Figure = Mapping[str, Any]

# Each overall figure's title and meaning.
FIGURES = {
    "auc": ("AUC", "The chance that a positive outranks a negative. 0.5 is guessing."),
    "xauc_gap": ("xAUC gap", "The largest lead of one group over another in ranking."),
    "prf_gap": ("PRF gap", "The largest difference in how high groups' positives rank."),
    "above_median_ratio": (
        "Top-half ratio",
        "The lowest share of a group in the top half of scores, over the highest.",
    ),
    "selection_rate": ("Selection rate", "The share of all rows selected."),
    "selection_rate_gap": ("Selection-rate gap", "The highest selection rate minus the lowest."),
    "impact_ratio": ("Impact ratio", "The lowest selection rate over the highest."),
    "tpr_gap": ("TPR gap", "The largest difference in the share of positives selected."),
    "fpr_gap": ("FPR gap", "The largest difference in the share of negatives selected."),
    "equalized_odds_gap": ("Equalized-odds gap", "The larger of the TPR gap and the FPR gap."),
    "error_rate": ("Error rate", "The share of decisions that differ from the outcome."),
    "coin_share": ("Decided by coin", "The share of rows in a band where chance decides."),
    "score_drift": ("Score drift", "The largest move of a group's scores since the fit."),
    "share_drift": ("Share drift", "The largest change in a group's share since the fit."),
}

_LONGEST_NAME = 36
# Control codes, lone surrogates and the marks that would reverse the text around a name.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def title(figure_name: str) -> str:
    return FIGURES[figure_name][0]


def term(figure_name: str) -> str:
    """The title as it reads inside a sentence."""
    text = title(figure_name)
    return text if text[1].isupper() else text[0].lower() + text[1:]


def number(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    # Rounding must not lift a ratio that misses four-fifths onto it.
    if value >= FOUR_FIFTHS - 5e-4 and not meets_four_fifths(value):
        return f"{min(value, 0.7999):.4f}"
    return f"{value:z.3f}"


def percent(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return "<0.1%" if 1e-12 < value < 5e-4 else f"{value:z.1%}"


def amount(value: float | None) -> str:
    """A count, which weights and chances can make fractional."""
    if value is None:
        return UNDEFINED
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def score(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"


def interval(figure: Figure) -> str:
    return "" if figure["value"] is None else f"{number(figure['low'])} to {number(figure['high'])}"


def with_interval(figure: Figure) -> str:
    if figure["value"] is None:
        return UNDEFINED
    return f"{number(figure['value'])} ({interval(figure)})"


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shortened(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half + 1 :]}"


def quoted(name: str) -> str:
    # Isolated, so that a right-to-left name cannot reorder the numbers beside it.
    return f"“{name}”" if name.isascii() else f"“\u2068{name}\u2069”"


def some_of(names: list[str], most: int = 5) -> str:
    shown = [quoted(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
