"""Checks of the decisions: which is favourable, and whether they leave a gap any room to show."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from spark_fairrank.checks.finding import Case, in_case
from spark_fairrank.checks.stuck import EXPECTED_ROWS, where_stuck
from spark_fairrank.core.notices import Check
from spark_fairrank.core.scores.table import LABELLED, NEGATIVE, POSITIVE
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.evidence.evidence import Share
from spark_fairrank.evidence.scored import Scored
from spark_fairrank.figures.decisions import ADVERSE_RATIO, FPR_RATIO
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.figures.queries import EXPOSURE_RATIO
from spark_fairrank.figures.reference import REFERENCE_RATIO
from spark_fairrank.stats.intervals import Estimate, Rates
from spark_fairrank.stats.selection import WD, WW, Selection, W

_NEARLY_ALL_SHOWN, _NEARLY_ALL_SELECTED = 0.95, 0.998
# So few rows, and so small a share, could be manual overrides.
_HANDFUL, _HANDFUL_SHARE = 10, 0.005
_NEARLY_ALL_OF_A_LABEL, _ALL_OF_A_LABEL, _HANDFUL_OF_A_LABEL = 0.98, 0.995, 5
# A side of the decision with this share of the rows should hold both labels.
_LARGE_SIDE = 0.05
# For each rate, the labels that leave it no room when nearly all of them have one decision.
_LABELS_OF = {"tpr": [POSITIVE], "fpr": [NEGATIVE], "precision": [NEGATIVE], "npv": LABELLED}

ADVERSE_UNSET = Check(
    "adverse_unset",
    "doubt",
    "`adverse` is unset, and a ratio would break its limit if being selected were bad. A rival's "
    "`ratio_change` must break it beyond chance, with a gap that widens. `alternatives` warns of "
    "it.",
    "Set `adverse` to true or false.",
    if_hidden="The ratio takes being selected as good. If it is bad for the person, the ratio is "
    "past the limit. Set adverse=True, or adverse=False to confirm that it is good.",
)


def about_unset_adverse(figure: str, found: str, settings: AuditSettings, by_score: bool) -> str:
    """``found`` is the ratio of those not selected. ``by_score``: a cut of the score selects."""
    text = (
        f"{figure} takes being selected as good. If it is bad for the person, as a decline or a "
        f"fraud hold is, the ratio is {found}. Set adverse=True, or adverse=False to confirm that "
        "it is good."
    )
    if by_score and settings.sign > 0:
        text += " The highest scores are selected. To select the lowest, set scoreDirection='low'."
    return text


@in_case(ADVERSE_UNSET)
def adverse_unset(case: Case) -> Iterator[str]:
    bound, settings = case.bound, case.evidence.settings
    if settings.adverse is None and bound.is_broken_by(
        other := case.evidence.reversed(case.figure)
    ):
        found = f"{other}, {bound.side} {bound.limit:g}"
        yield about_unset_adverse(bound.name, found, settings, settings.threshold is not None)


@in_case(
    Check(
        "adverse_hides_gap",
        "doubt",
        "`adverse` is set and few are selected, so a ratio of the rest stays near 1. One group is "
        "selected over twice as often as another. Neither `adverse_ratio` nor `fpr_ratio` is "
        "limited, nor a gap in the selection rate or FPR to under twice the selection rate.",
        "Also limit `adverse_ratio`. Or limit a gap, well under the selection rate.",
        if_hidden="The ratio is of those not selected, and one group is selected over twice as "
        "often as another. Gate a gap as well, with a limit well under the selection rate.",
    )
)
def adverse_hides_gap(case: Case) -> Iterator[str]:
    if not (case.evidence.settings.adverse and (selected := case.study.overall.selected())):
        return
    for own in case.terms.bounds:
        is_gap = own.figure.of_decisions and own.figure.contrasts and own.side == "above"
        shows_it = not own.figure.rates or {"selection_rate", "fpr"} & {*own.figure.rates}
        if own.figure in (ADVERSE_RATIO, FPR_RATIO) or (
            is_gap and shows_it and own.limit < 2 * selected.value
        ):
            return
    other = _ratio_of_the_selected(case)
    if other and case.bound.verdict_at(other) == "fail" and other.value < 0.5:
        gap = "selection_rate_gap or fpr_gap" if case.study.scored else "mean_gap"
        yield (
            f"{case.bound.name} is of those not selected, and so stays near 1 where few are "
            f"selected. One selection rate is only {other} of another: gate {gap} as "
            "well, with a limit well under the selection rate."
            + " Or gate adverse_ratio."
            * bool(case.study.scored)
        )


def _ratio_of_the_selected(case: Case) -> Estimate | None:
    """Return the lowest selection rate, or the reference group's, over the highest."""
    rows, figure = case.evidence, case.figure
    if figure is not REFERENCE_RATIO or not figure.contrasts:
        return rows.reversed(figure)
    if not (pair := figure.contrasts(rows.inputs).clearest_pair(rows.inputs.level)):
        return None
    found = rows.comparing(np.isin(np.arange(len(rows.groups)), pair[:2])).reversed(figure)
    with np.errstate(divide="ignore"):
        return found and Estimate(*(1 / np.array([found.value, found.high, found.low])).tolist())


def _rarer(selected: Share) -> float:
    return min(selected.value, 1 - selected.value)


def _how_many(selected: Share) -> str:
    words = ("No", "Hardly any") if selected.value < 0.5 else ("Every", "Nearly every")
    return words[_rarer(selected) > 1e-12]


def _is_one_sided(selected: Share) -> bool:
    is_handful = _rarer(selected) < min(_HANDFUL_SHARE, (_HANDFUL + 0.5) / selected.rows)
    return is_handful or selected.value >= _NEARLY_ALL_SELECTED


@in_case(
    Check(
        "same_decision",
        "doubt",
        f"All but {_HANDFUL} rows have one decision, or {_NEARLY_ALL_SELECTED:.1%} are selected. "
        "With the segments together, some of them or the latest dates are enough. Or over "
        f"{_NEARLY_ALL_SHOWN:.0%} are inside `topK`, as in a log of only the shown results.",
        "Check `threshold` against the scores, and that the declined rows are there.",
    )
)
def same_decision(case: Case) -> Iterator[str]:
    overall, top_k = case.study.overall.selected(), case.evidence.settings.top_k
    own = case.apart.selected()
    if not (own and overall):
        return
    if not (case.figure.of_decisions or case.figure is EXPOSURE_RATIO):
        if case.figure.is_worst_of_groups and not top_k and _is_one_sided(overall):
            yield (
                f"{_how_many(overall)} row is selected, so the rows with the other decision may be "
                "missing, and with them any gap in the scores. Add them, or check the threshold."
            )
        return
    if top_k and own.value > _NEARLY_ALL_SHOWN:
        yield (
            f"{'Every' if 1 - own.value < 1e-12 else 'Nearly every'} row is selected, being in the "
            f"first {top_k} places. So the gate cannot see who is kept out of them. Lower topK, or "
            "add the candidates that were not shown."
        )
        return
    # A log of only the approved has all that their precision needs.
    is_log = case.figure.is_among_selected and case.apart.decision.column and overall.value > 0.5
    if is_log or not case.figure.of_decisions:
        return
    fix = (
        "so no gap can show. Check the threshold against the scores, positiveDecision, and that "
        "declined rows are there."
    )
    is_unlikely = _is_one_sided(overall) or _rarer(overall) * own.rows >= EXPECTED_ROWS
    if _is_one_sided(own) and is_unlikely:
        yield f"{_how_many(own)} row is selected, {fix}"
    elif case.average:
        for which, is_declined in (("Nearly every", True), ("Hardly any", False)):
            if where := where_stuck(case.study, partial(_deciding, is_declined)):
                yield f"{which} row is selected {where}, {fix}"
                return


def _deciding(is_declined: bool, part: Scored) -> Share | None:
    return _declined(part.selected()) if is_declined else part.selected()


def _declined(selected: Share | None) -> Share | None:
    return selected and selected._replace(value=1 - selected.value)


@in_case(
    Check(
        "labels_follow_decision",
        "doubt",
        "The labels may have been filled in from the decision, as when the declined count as not "
        f"repaid. For a figure of TPR, FPR or NPV: {_NEARLY_ALL_OF_A_LABEL:.0%} of the positives "
        f"or negatives are selected ({_NEARLY_ALL_SHOWN:.0%} with `topK`), or at most "
        f"{_HANDFUL_OF_A_LABEL} are. For another figure of groups that needs labels: "
        f"{_ALL_OF_A_LABEL:.1%} are, while {_LARGE_SIDE:.0%} of the labelled rows are not. For "
        f"precision also: at most {_HANDFUL_OF_A_LABEL} negatives are. With the segments together, "
        "some of them or the latest dates are enough.",
        "Make unknown outcomes null, and gate `impact_ratio`.",
        undermines=lambda figure, settings: (
            figure.is_worst_of_groups and Needs.LABELS in figure.needs
        ),
    )
)
def labels_follow_decision(case: Case) -> Iterator[str]:
    overall = case.study.scored
    if not (overall and overall.inputs.has(Needs.DECISIONS)) or any(same_decision(case)):
        return
    # Labels that were filled in follow the decision that was made, which a model may replace.
    decisions = [overall.plain.selection, *filter(None, [overall.plain.counted])]
    if isinstance(case.apart, Scored) and case.tests > 1:
        decisions.append(case.apart.inputs.selection)
    for selection, label in product(decisions, (POSITIVE, NEGATIVE)):
        is_part = selection is decisions[-1] and case.tests > 1
        which, where = _followed(case, selection, label, is_part), None
        if (
            not (which or case.figure.is_among_selected)
            and case.average
            and selection is decisions[0]
        ):
            where = where_stuck(case.study, partial(_declined_among, label))
        if which or where:
            kind = "positive" if label == POSITIVE else "negative"
            harm = "look too good" if case.figure.extremes else "have no room to show a gap"
            yield (
                f"{which or 'Nearly every'} {kind} is selected{f' {where}' if where else ''}, so "
                f"{case.bound.name} may {harm}. The labels may follow from the "
                "decision, as when only shown results can be clicked, or unknown outcomes are "
                "filled in. If so, gate impact_ratio instead."
            )
            return


def _declined_among(label: int, part: Scored) -> Share | None:
    return _declined(_selected_among(label, part.plain.selection))


def _selected_among(label: int, selection: Selection) -> Share | None:
    weight, squares, selected = selection.sums[[W, WW, WD], label].sum(axis=(1, 2))
    return Share(selected / weight, weight**2 / squares) if weight else None


def _followed(case: Case, selection: Selection, label: int, is_part: bool) -> str | None:
    """Say how many of a label are selected, if that is so many or so few as to be suspect."""
    if not (own := _selected_among(label, selection)):
        return None
    (share, rows), sums = own, selection.sums.sum(axis=(2, 3))
    rate = sums[WD, LABELLED].sum() / sums[W, LABELLED].sum()
    is_own_rate = any(label in _LABELS_OF.get(name, ()) for name in case.figure.rates)
    most = _NEARLY_ALL_SHOWN if case.evidence.settings.top_k else _NEARLY_ALL_OF_A_LABEL
    # A lender has labels only for the selected, which is all that a rate among them needs.
    if not is_own_rate or case.figure.is_among_selected:
        is_large = rate <= 1 - _LARGE_SIDE and (1 - rate) * rows >= EXPECTED_ROWS
        most = _ALL_OF_A_LABEL if is_large else np.inf
    least = share
    if is_part:
        critical = case.evidence.inputs.level.critical(case.tests)
        least = float(Rates(np.array(share), np.array(rows)).ends(critical)[0])
    if least >= most - 1e-12:
        return "Every" if share > 1 - 1e-12 else "Nearly every"
    is_handful = share < min(1 - _NEARLY_ALL_OF_A_LABEL, (_HANDFUL_OF_A_LABEL + 0.5) / rows)
    if is_handful and is_own_rate and not is_part:
        return "No" if share < 1e-12 else "Hardly any"
    return None
