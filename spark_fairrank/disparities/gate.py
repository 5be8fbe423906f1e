"""Puts a disparity's figures before the audit's gate."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.auditing.analysis.doubts import about_lost_rows
from spark_fairrank.auditing.analysis.unevenness import ALONE
from spark_fairrank.auditing.gate.cautions import cautions_of_means
from spark_fairrank.auditing.gate.judging import Terms, bearing_on_a_gate, fingerprint
from spark_fairrank.auditing.gate.missing_values import excused, stray_groups
from spark_fairrank.auditing.gate.reasons import explained
from spark_fairrank.auditing.gate.small_groups import judge_groups
from spark_fairrank.auditing.gate.verdict import Gate
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.notices import Notice, announce
from spark_fairrank.disparities.caveats import about_missing
from spark_fairrank.disparities.findings import Findings
from spark_fairrank.disparities.settings import DisparitySettings

_ASSUMPTIONS = ("group_probabilities", "largest_as_reference")


def check_terms(terms: Terms, settings: DisparitySettings, by_probabilities: bool) -> None:
    """Refuse a limit on a figure that these settings do not give, or that cannot be trusted."""
    limited = {limit.name for limit in terms.limits}
    if "reference_ratio" in limited and not settings.of_decisions:
        raise FairRankError(
            "This disparity has no figure 'reference_ratio', which needs a decision: decisionCol, "
            "or a threshold. For a number, limit mean_gap."
        )
    if "adjusted_gap" in limited and not settings.control_cols:
        raise FairRankError("This disparity has no figure 'adjusted_gap', which needs controlCols.")
    if "adjusted_gap" in limited and by_probabilities:
        raise FairRankError(
            "A gate cannot limit adjusted_gap with groupProbabilityCols. That estimate is too "
            "small where the controls predict the group, and its interval does not allow for it, "
            "so a pass could be false. Report it without a gate, or use known groups. A limit on "
            "mean_gap is no substitute, since it holds no control equal."
        )


def judge(found: Findings, notices: Sequence[Notice], terms: Terms) -> Gate:
    check_terms(terms, found.settings, not found.memberships.are_known)
    view, grouping, share = found.view, found.grouping, terms.min_group_share or 0
    rows = grouping.groups, grouping.lost, found.settings
    doubts = list(about_lost_rows(*rows, ALONE, stray_groups(grouping, share)))
    judged = [judge_groups(view, limit, doubts, share) for limit in terms.limits]
    rate = np.nan
    if found.settings.of_decisions:
        shares = (found.inputs.raw.rival or found.inputs.raw).means
        rate = np.average(shares, weights=[group.weight for group in view.groups])
    said = *cautions_of_means(judged, rate), *excused(list(about_lost_rows(*rows)), doubts)
    announce(own := tuple(dict.fromkeys(said)))
    assumed = (notice for notice in notices if notice.code in _ASSUMPTIONS)
    return Gate(
        tuple(explained(judged)),
        own,
        (*bearing_on_a_gate(notices), *about_missing(grouping), *assumed),
        _min_group_share=terms.min_group_share,
        _audited=fingerprint(terms.limits, {(): view.figures}),
    )
