"""What a reader must know before relying on a disparity, beyond what every analysis checks."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from spark_fairrank.analyses.disparity.controls import about_controls
from spark_fairrank.analyses.disparity.findings import Findings
from spark_fairrank.analyses.disparity.grouping import Grouping
from spark_fairrank.analyses.disparity.least_squares import Memberships
from spark_fairrank.checks.reviews import (
    ADJUSTED_WITH_PROBABILITIES,
    CONTROLS_ASSUMED,
    GROUP_PROBABILITIES,
    PROBABILITIES_HARDLY_VARY,
    RATE_OUT_OF_RANGE,
)
from spark_fairrank.core.notices import Notice
from spark_fairrank.figures.words import named

_WITH_PROBABILITIES = GROUP_PROBABILITIES.notice(
    "Groups are known only as probabilities, which are assumed to be calibrated. Each value is "
    "from a regression on them, which is right if the outcome depends on the group alone. "
    "Weighting rows by them is right if it depends on what they were estimated from, such as "
    "surname and address. Each interval spans both. If the group and the address act in opposite "
    "ways, the truth can lie outside it. Keeping only some rows, such as the approved, can have "
    "that effect.",
)
_CONTROLS_ASSUMED = CONTROLS_ASSUMED.notice(
    "The adjusted differences assume that the controls are legitimate, and that each adds to the "
    "outcome in the same straight line in every group. A control that carries bias hides it. A "
    "factor that is left out can make a gap, or hide one.",
)
_ADJUSTED_WITH_PROBABILITIES = ADJUSTED_WITH_PROBABILITIES.notice(
    "With group probabilities, an adjusted difference is too small where the controls predict the "
    "group. It can be far too large where they leave out an effect of the neighbourhood. Its "
    "interval covers sampling noise alone, so a gate cannot limit adjusted_gap.",
)


def about_probabilities(grouping: Grouping, memberships: Memberships) -> Iterator[Notice]:
    if vague := list(compress(grouping.names, grouping.compared & ~memberships.defined)):
        yield PROBABILITIES_HARDLY_VARY.notice(
            f"The probabilities of {named(vague)} hardly vary, apart from one another, so the "
            "rows cannot tell those groups from the others. Figures that need their means are "
            "undefined. Use sharper probabilities, or add up the columns of such groups.",
        )
    if not memberships.are_known:
        yield _WITH_PROBABILITIES


def about_disparity(found: Findings) -> Iterator[Notice]:
    grouping = found.grouping
    yield from (*about_controls(found.controls), *found.notices)
    rates = found.inputs.raw.values[: len(grouping.groups)]
    if (
        found.settings.of_decisions
        and (beyond := np.flatnonzero(abs(rates - 0.5) > 0.5 + 1e-9)).size
    ):
        yield RATE_OUT_OF_RANGE.notice(
            f"The regression puts the rate of {named(grouping.names[i] for i in beyond)} outside 0 "
            "to 1. Either its rows are few, or more than the group is at work, and the regression "
            "overstates the gap. Go by the interval.",
        )
    yield from about_probabilities(grouping, found.memberships)
    if found.controls:
        yield _CONTROLS_ASSUMED
        yield from [] if found.memberships.are_known else [_ADJUSTED_WITH_PROBABILITIES]
