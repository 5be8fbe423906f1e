"""Cuts a number, such as an age, into named bands. A band includes its lower edge."""

from collections.abc import Sequence
from itertools import pairwise

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.canonical import exact_text, float32_twin


def band_names(edges: Sequence[float]) -> list[str]:
    """The edges 25 and 40 give '<25', '25 to <40' and '40+'."""
    spelt = list(map(exact_text, edges))
    return [
        f"<{spelt[0]}",
        *(f"{low} to <{high}" for low, high in pairwise(spelt)),
        f"{spelt[-1]}+",
    ]


def lowest_values(edges: Sequence[float]) -> list[float]:
    """A float32 0.7 falls just short of the edge 0.7, and still belongs above it."""
    return [min(edge, float32_twin(edge)) for edge in edges]


def cannot_band(column: str) -> FairRankError:
    return FairRankError(
        f"bands cuts numbers, and column {column!r} holds dates, times or booleans. Convert it to "
        "a number, such as an age or a year, or take it out of bands."
    )
