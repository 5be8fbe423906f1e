"""What a compliance review asks of each group, against the reference group."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spark_fairrank.figures import decisions, scores, words
from spark_fairrank.figures.declaration import Figure, GroupFigure
from spark_fairrank.figures.inputs import FigureInputs, Needs
from spark_fairrank.stats import reference
from spark_fairrank.stats.intervals import Estimate, Rates

_TABLE = "Against the reference group"


def _favoured(inputs: FigureInputs, weighted: bool = False) -> Rates:
    """Of each group, those with the favourable decision or, with none, the favourable half."""
    return replace(inputs.favoured(inputs.has(Needs.DECISIONS)), weighted=weighted).rate()


def _figure(
    name: str,
    title: str,
    compute: Callable[[int, FigureInputs], Any],
    spell: Callable[[float], str] | None = None,
    needs: Needs = Needs.REFERENCE,
) -> GroupFigure[Any]:
    def for_known_groups(inputs: FigureInputs) -> Sequence[Any]:
        undefined, known = np.nan if spell else Estimate(), inputs.scores.known
        if inputs.reference is None:
            return [undefined] * len(known)
        found = zip(compute(inputs.reference, inputs), known, strict=True)
        return [value if is_known else undefined for value, is_known in found]

    return GroupFigure(name, needs, for_known_groups, _TABLE, title, spell, compares=True)


OWN_REFERENCE_RATIO = _figure(
    "reference_ratio",
    "Reference ratio",
    lambda at, inputs: reference.ratios_to(at, _favoured(inputs), inputs.level),
)
P_VALUE = _figure(
    "p_value",
    "p-value",
    lambda at, inputs: reference.p_values(
        at, _favoured(inputs, inputs.settings.weighted), inputs.level
    ),
    words.p_value,
)
SMD = _figure(
    "smd",
    "Standardised mean difference",
    lambda at, inputs: (
        inputs.settings.sign * reference.standardised_differences(at, inputs.groups) + 0.0
    ),
    words.number,
    Needs.REFERENCE | Needs.SCORES,
)
REFERENCE_RATIO = Figure.worst_of(
    "reference_ratio",
    "Reference ratio",
    "The lowest rate of another group, over the reference group's. It may be over 1.",
    Needs.REFERENCE,
    lambda inputs: inputs.ratios(inputs.has(Needs.DECISIONS), to_reference=True),
    higher_is_better=True,
    wording=(*decisions.IMPACT_RATIO.wording, *scores.ABOVE_MEDIAN_RATIO.wording),
    most=np.inf,
    adverse_meaning="The lowest share of another group that is not selected, over the reference "
    "group's. It may be over 1.",
)
