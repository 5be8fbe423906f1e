"""The gate of a search: the limits that it takes, and the checks that only it needs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from spark_fairrank.analyses.alternatives.changes import Changes
from spark_fairrank.analyses.alternatives.settings import AlternativesSettings
from spark_fairrank.checks.decisions import ADVERSE_UNSET, about_unset_adverse
from spark_fairrank.checks.finding import Case, in_case
from spark_fairrank.checks.reviews import REFERENCE_FALLS, TIES_AT_THRESHOLD
from spark_fairrank.checks.terms import Terms
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.figures import CHANGE_FIGURES
from spark_fairrank.figures.changes import RATIO_CHANGE
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.stats.intervals import FOUR_FIFTHS


def terms_of(settings: AlternativesSettings, **asked: Any) -> Terms:
    terms = Terms.of(settings, CHANGE_FIGURES, **asked)
    for bound in terms.bounds:
        if Needs.LABELS in bound.figure.needs and not settings.label_col:
            raise FairRankError(f"{bound.name} needs labels. Set labelCol, or limit ratio_change.")
    return terms


def _changes_of(case: Case) -> Changes | None:
    return case.evidence.inputs if isinstance(case.evidence.inputs, Changes) else None


@in_case(ADVERSE_UNSET)
def rival_worse_if_adverse(case: Case) -> Iterator[str]:
    inputs, bound = _changes_of(case), case.bound
    if not (inputs and case.figure is RATIO_CHANGE and inputs.settings.adverse is None):
        return
    other = case.figure.compute(replace(inputs, settings=replace(inputs.settings, adverse=True)))
    # Where few are rejected their ratio is noisy, and its mere value would stop a fair rival.
    if bound.verdict_at(other) == "fail":
        found = f"changed by {other}, {bound.side} {bound.limit:g}"
        yield about_unset_adverse(bound.name, found, inputs.settings, by_score=True)


@in_case(REFERENCE_FALLS)
def reference_falls(case: Case) -> Iterator[str]:
    inputs = _changes_of(case)
    if not (inputs and case.figure is RATIO_CHANGE and len(others := inputs.others)):
        return
    z, names = inputs.level.critical(len(others) * len(inputs.rivals)), case.evidence.names
    for rival in inputs.rivals:
        effects = rival.effects(inputs.settings)
        before, now, change = effects.ratios
        surely = np.nan_to_num(now.ends(z)[0] * (change.ends(z)[0] > 0), posinf=0, neginf=0)
        best = others[np.argmax(surely[others])]
        if surely[best] <= (1 if inputs.clearly_ahead(effects)[others].all() else 1 / FOUR_FIFTHS):
            continue
        began = np.append(before.values[others], 1)
        if 1 / now.values[best] < np.nanmin(began) / np.nanmax(began) + case.bound.limit:
            yield (
                f"Under {rival.score_col!r} the reference group {names[inputs.reference]!r} itself "
                f"falls behind, to {1 / now.values[best]:.2f} of the rate of {names[best]!r}. "
                f"ratio_change takes that for a gain. Set referenceGroup to {names[best]!r}."
            )
            return


@in_case(TIES_AT_THRESHOLD)
def broken_at_thresholds(case: Case) -> Iterator[str]:
    inputs = _changes_of(case)
    if inputs and (tied := [own.with_ties for own in inputs.rivals if own.with_ties]):
        found = case.figure.compute(replace(inputs, rivals=tied))
        if case.bound.is_broken_by(found):
            yield (
                "Ties make a threshold select more than its rate. With the thresholds as they are, "
                f"{case.bound.name} is {found}. Compare with thresholds, or break the ties."
            )
