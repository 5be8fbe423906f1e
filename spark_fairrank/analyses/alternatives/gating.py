"""The gate of a search: the limits that it takes, and the checks that only it needs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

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
    turned = replace(inputs, settings=replace(inputs.settings, adverse=True))
    for rival in turned.rivals:
        other = case.figure.compute(replace(turned, rivals=[rival]))
        # The mere value would stop a fair rival where few are rejected, and so would the usual
        # side effects of closing a gap.
        is_less_even = rival.effects(turned.settings).ratios.evenness_change(inputs.others) < 0
        if bound.verdict_at(other) == "fail" and is_less_even:
            found = f"lowered by {-other.value:.4f} under {rival.score_col!r}"
            yield about_unset_adverse(bound.name, found, inputs.settings, by_score=True)
            return


@in_case(REFERENCE_FALLS)
def reference_falls(case: Case) -> Iterator[str]:
    inputs = _changes_of(case)
    if not (inputs and case.figure is RATIO_CHANGE):
        return
    z, names = inputs.level.critical(len(inputs.others) * len(inputs.rivals)), case.evidence.names
    for rival in inputs.rivals:
        ratios = rival.effects(inputs.settings).ratios
        if (best := ratios.pulling_away(inputs.others, z, -case.bound.limit)) is not None:
            yield (
                f"Under {rival.score_col!r} the gap widens: the reference group "
                f"{names[inputs.reference]!r} falls to {1 / ratios.now.values[best]:.2f} of the "
                f"rate of {names[best]!r}. ratio_change takes that for a gain. Set referenceGroup "
                f"to {names[best]!r}."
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
