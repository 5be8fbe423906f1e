"""A search for alternatives as plain text."""

from collections.abc import Iterator, Sequence

import numpy as np

from spark_fairrank.analyses.alternatives.search import Search
from spark_fairrank.analyses.alternatives.trials import Trial
from spark_fairrank.analyses.disparity.group_figures import Record
from spark_fairrank.analyses.disparity.text import rows_compared
from spark_fairrank.core.errors import listing
from spark_fairrank.core.lines import joined
from spark_fairrank.core.notices import Notice
from spark_fairrank.figures import CHANGE_FIGURES, words
from spark_fairrank.report.tables import aligned

_ANSWERS = {True: "yes", False: "no", None: "unknown"}
_MOST_GROUPS = 12


def answer(found: bool | None) -> str:
    return _ANSWERS[found]


def fairer(trial: Trial) -> str:
    if not (trial.fairer and (falling := trial.falling_groups)):
        return answer(trial.fairer)
    return f"yes, but {listing(falling, 2)} fall{'' if falling[1:] else 's'}"


def worst_changed(trial: Trial) -> list[Record]:
    """List the groups or, of many, those whose ratio changes for the worst."""
    by_change = sorted(trial.groups, key=lambda own: np.nan_to_num(own["ratio_change"].value))
    shown = {own["name"] for own in by_change[:_MOST_GROUPS]}
    return [own for own in trial.groups if own["name"] in shown]


def alternatives_text(search: Search, notices: Sequence[Notice]) -> str:
    settings = search.settings
    lines = [f"Alternatives to {settings.score_cols[0]!r}: {rows_compared(search.whole)}"]
    if settings.adverse:
        lines.append("Being selected is adverse: ratios are of those not selected")
    for trials in search.rounds:
        worst = f", where {trials[0].worst_group!r} is worst off" if trials[0].worst_group else ""
        lines += [f"{search.heading(trials)}{worst}:"]
        lines += _scores(search, trials, with_rates=bool(settings.thresholds))
        if tied := [own.at_threshold for own in trials if own.at_threshold]:
            lines += ["At those thresholds, with every tied row selected:"]
            lines += _scores(search, tied, with_rates=True)
    for trial in search.trials[1:] if settings.thresholds else ():
        lines += _groups(trial)
    return joined([*lines, *map(str, notices)])


def _scores(search: Search, trials: Sequence[Trial], with_rates: bool) -> Iterator[str]:
    def row(trial: Trial) -> dict[str, str]:
        own = {"": trial.score_col}
        if with_rates:
            own["threshold"] = f"{trial.threshold:g}"
            own["selected"] = words.percent(trial.selection_rate)
        own["reference_ratio"] = str(trial.reference_ratio)
        changes = {
            "ratio_change": str(trial.ratio_change),
            "loss_change": str(trial.loss_change),
            "fairer": fairer(trial),
            "less_accurate": answer(trial.less_accurate),
        }
        if not search.settings.label_col:
            del changes["loss_change"], changes["less_accurate"]
        is_first = trial.score_col == search.settings.score_cols[0]
        return own | (dict.fromkeys(changes, "") if is_first else changes)

    rows = list(map(row, trials))
    return aligned([list(rows[0]), *(list(own.values()) for own in rows)])


def _groups(trial: Trial) -> Iterator[str]:
    groups = worst_changed(trial)
    which = f", for the {len(groups)} groups that fare worst" * (len(groups) < len(trial.groups))
    yield f"The changes under {trial.score_col!r}{which}:"
    names = [name for name in CHANGE_FIGURES if name in groups[0]]
    rows = (
        [
            own["name"],
            *(words.change(own[name].value) for name in names),
            *(words.amount(own[name]) for name in ("gained", "lost")),
        ]
        for own in groups
    )
    yield from aligned([["", *names, "gained", "lost"], *rows])
