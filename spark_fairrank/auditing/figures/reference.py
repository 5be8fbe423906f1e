"""What a compliance review asks of each group, against the reference group."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spark_fairrank.auditing import reference, words
from spark_fairrank.auditing.evidence import Evidence, Needs
from spark_fairrank.auditing.figures.declaration import GroupFigure
from spark_fairrank.auditing.intervals import Estimate, Rates

_TABLE = "Against the reference group"


def _favoured(evidence: Evidence, weighted: bool = False) -> Rates:
    """Of each group, those with the favourable decision or, with none, the favourable half."""
    decided = evidence.has(Needs.DECISIONS)
    selection = evidence.selection if decided else evidence.scores.above_median
    selection = replace(selection, weighted=weighted)
    return (selection.opposite if evidence.settings.adverse else selection).rate()


def _figure(
    name: str,
    title: str,
    compute: Callable[[int, Evidence], Any],
    spell: Callable[[float], str] | None = None,
    needs: Needs = Needs.REFERENCE,
) -> GroupFigure[Any]:
    def for_known_groups(evidence: Evidence) -> Sequence[Any]:
        undefined, known = np.nan if spell else Estimate(), evidence.scores.known
        if evidence.reference is None:
            return [undefined] * len(known)
        found = zip(compute(evidence.reference, evidence), known, strict=True)
        return [value if is_known else undefined for value, is_known in found]

    return GroupFigure(name, needs, for_known_groups, _TABLE, title, spell)


REFERENCE_RATIO = _figure(
    "reference_ratio",
    "Reference ratio",
    lambda at, e: reference.ratios_to(at, _favoured(e), e.level),
)
P_VALUE = _figure(
    "p_value",
    "p-value",
    lambda at, e: reference.p_values(at, _favoured(e, bool(e.settings.weight_col)), e.level),
    words.p_value,
)
SMD = _figure(
    "smd",
    "Standardised mean difference",
    lambda at, e: e.settings.sign * reference.standardised_differences(at, e.groups) + 0.0,
    words.number,
    Needs.REFERENCE | Needs.SCORES,
)
