"""The report of a search for alternatives."""

from collections.abc import Iterator, Sequence

from spark_fairrank.analyses.alternatives import drawings
from spark_fairrank.analyses.alternatives.notices import falls
from spark_fairrank.analyses.alternatives.search import Search
from spark_fairrank.analyses.alternatives.text import answer, fairer, worst_changed
from spark_fairrank.analyses.alternatives.trials import Trial
from spark_fairrank.analyses.disparity.group_figures import Record
from spark_fairrank.analyses.disparity.page_parts import name, plain_label, render_page, table
from spark_fairrank.core.notices import Notice
from spark_fairrank.figures import CHANGE_FIGURES, words
from spark_fairrank.gate.verdict import Gate
from spark_fairrank.report.canvas import Panel, Plot, image_of, new_axes
from spark_fairrank.report.cover import Cover
from spark_fairrank.report.ruling import ruling
from spark_fairrank.report.tables import Cell, Table, estimate_cell

_MOST_GROUPS, _MOST_ROUNDS_BY_GROUP = 6, 20
# A rival that selects so much more or less of all rows is said to.
_OTHER_VOLUME = 0.01
_COSTS = {
    False: ", and not shown to be less accurate",
    True: ", but less accurate",
    None: ", at a cost in accuracy that these rows cannot tell",
}


def render(
    search: Search,
    notices: Sequence[Notice],
    versions: dict[str, str],
    gate: Gate | None,
    cover: Cover,
) -> str:
    return render_page(
        "alternatives",
        search.whole,
        search.hidden,
        notices,
        versions,
        cover=cover,
        gate=gate,
        ruling=None if gate is None else ruling(gate, search.settings.adverse),
        first=name(search.settings.score_cols[0]),
        headline=_headline(search),
        points=[(search.heading(own), " ".join(_at_one_rate(own))) for own in search.rounds],
        plots=[_plot(search, own) for own in search.rounds],
        rounds=[(search.heading(own), list(_tables(search, own))) for own in search.rounds],
    )


def _tables(search: Search, trials: Sequence[Trial]) -> Iterator[Table]:
    yield _candidates(search, trials, "Each score", with_rates=bool(search.settings.thresholds))
    if tied := [own.at_threshold for own in trials if own.at_threshold]:
        yield _candidates(search, tied, "With every tied row selected", with_rates=True)
    yield from _groups(search, trials)
    if search.settings.thresholds or len(search.trials) <= _MOST_ROUNDS_BY_GROUP:
        yield _changes(search, trials)


def _headline(search: Search) -> str:
    first, better = name(search.settings.score_cols[0]), [t for t in search.trials if t.fairer]
    if not better and any(trial.fairer is None for trial in search.trials):
        return f"These rows cannot tell whether a candidate is fairer than {first}."
    if not better:
        return f"No candidate is shown to be fairer than {first}."
    sentences = []
    for less_accurate, cost in _COSTS.items():
        if trials := [trial for trial in better if trial.less_accurate is less_accurate]:
            names = list(dict.fromkeys(trial.score_col for trial in trials))
            everywhere = len(trials) == len(names) * search.settings.rounds
            verb, where = (
                "are" if names[1:] else "is",
                " at some selection rates" * (not everywhere),
            )
            sentences.append(f"{words.listed(names)} {verb} fairer than {first}{where}{cost}.")
    return " ".join([*sentences, *_caveats(search)])


def _caveats(search: Search) -> Iterator[str]:
    """Say what else each fairer candidate does, at the first rate where it does so."""
    said: dict[tuple[str, str], str] = {}
    for first, *rivals in search.rounds:
        for trial in (own for own in rivals if own.fairer):
            which, rates = name(trial.score_col), (trial.selection_rate, first.selection_rate)
            if trial.falling_groups:
                text = f"But {which} lowers {words.isolated(falls(first, trial))}."
                said.setdefault((which, "falls"), text)
            if abs(rates[0] - rates[1]) >= _OTHER_VOLUME:
                now, was = map(words.percent, rates)
                said.setdefault((which, "volume"), f"{which} selects {now} in all, against {was}.")
    return iter(said.values())


def _at_one_rate(trials: Sequence[Trial]) -> Iterator[str]:
    first = trials[0]
    if first.worst_group is None:
        yield "No group's ratio to the reference group is defined."
        return
    ratio = words.with_interval(first.reference_ratio)
    worst = name(first.worst_group)
    yield f"Under {name(first.score_col)}, {worst} has the lowest ratio: {ratio}."
    if not (better := [trial for trial in trials if trial.fairer]):
        yield "No candidate is shown to be fairer."
        return
    best = max(better, key=lambda trial: trial.ratio_change.value)
    most, rise = "most, " * (len(better) > 1), words.with_interval(best.ratio_change)
    yield f"{name(best.score_col)} raises it {most}by {rise}."
    if best.loss_change.defined:
        change = words.with_interval(best.loss_change, words.quantity)
        yield f"The loss changes by {change}, from {words.quantity(first.loss.value)}."


def _plot(search: Search, trials: Sequence[Trial]) -> Plot:
    axes = new_axes("", "")
    marks = drawings.draw_trade_off(
        axes, trials, [plain_label(i, own.score_col) for i, own in enumerate(trials)]
    )
    caption = "Up and to the left is better."
    if unknown := [trial.score_col for trial in trials[1:] if not trial.loss_change.defined]:
        caption = (
            f"The change in loss is unknown for {words.listed(unknown)}, so this shows how many "
            "decisions change."
        )
    legend = [(verdict, style) for verdict, style in drawings.VERDICTS.items() if verdict in marks]
    title = search.heading(trials)
    return Plot(title, f"{caption} Each line is an interval.", [Panel(image_of(axes), legend)])


def _numbered(search: Search, trial: Trial) -> str:
    return f"#{search.settings.score_cols.index(trial.score_col) + 1} {trial.score_col}"


def _candidates(search: Search, trials: Sequence[Trial], title: str, with_rates: bool) -> Table:
    def cells(trial: Trial) -> dict[str, Cell]:
        def of_rival(own: Cell) -> Cell:
            return Cell("") if trial.score_col == search.settings.score_cols[0] else own

        found = {
            "Threshold": Cell(words.score(trial.threshold)),
            **({"Selected": Cell(words.percent(trial.selection_rate))} if with_rates else {}),
            "Reference ratio": estimate_cell(trial.reference_ratio),
            "Ratio change": of_rival(estimate_cell(trial.ratio_change)),
            "Fairer": of_rival(Cell(*words.visible(fairer(trial)).split(", ", 1))),
        }
        if search.settings.label_col:
            loss = words.quantity(trial.loss.value)
            found |= {
                "AUC": estimate_cell(trial.auc),
                # Beside the first score's, it would invite the subtraction that is unknown.
                "Loss": Cell("not comparable" if trial.changed_rows_lack_labels else loss),
                "Loss change": of_rival(estimate_cell(trial.loss_change, words.quantity)),
                "Less accurate": of_rival(Cell(answer(trial.less_accurate))),
            }
        return found

    worst = trials[0].worst_group
    note = f"The ratio change is that of {name(worst)}." if worst else ""
    return table(title, note, ((_numbered(search, own), cells(own)) for own in trials))


def _changes(search: Search, trials: Sequence[Trial]) -> Table:
    def cells(group: Record) -> dict[str, Cell]:
        changes = (own for own in CHANGE_FIGURES.values() if own.name in group)
        found = {own.title: estimate_cell(group[own.name], own.spell) for own in changes}
        return found | {n.title(): Cell(words.amount(group[n])) for n in ("gained", "lost")}

    rows = [
        (f"{_numbered(search, own)}: {group['name']}", cells(group))
        for own in trials[1:]
        for group in worst_changed(own)
    ]
    note = "Gained and lost count those who newly get the favourable decision, or no longer do."
    if (shown := len(worst_changed(trials[0]))) < len(trials[0].groups):
        note += f" These are the {shown} groups that fare worst. The JSON has all."
    return table("Each group's change", note, rows)


def _groups(search: Search, trials: Sequence[Trial]) -> Iterator[Table]:
    first = trials[0].groups
    others = [i for i, own in enumerate(first) if own["name"] != search.reference_name]
    lowest = sorted(
        others,
        key=lambda i: (not first[i]["reference_ratio"].defined, first[i]["reference_ratio"].value),
    )[:_MOST_GROUPS]
    # With one other group and one estimator, the table of scores has said it all.
    if not others or (len(others) == 1 and "weighted" not in first[0]):
        return

    def cells(trial: Trial, way: str) -> dict[str, Cell]:
        own = (trial.groups[i].get(way, trial.groups[i]) for i in lowest)
        return {
            words.quoted(words.visible(first[i]["name"])): estimate_cell(each["reference_ratio"])
            for i, each in zip(lowest, own, strict=True)
        }

    ways = ["regression", "weighted"] if "weighted" in first[0] else [""]
    rows = [
        (words.visible(f"#{i + 1} {own.score_col}"), [(way, cells(own, way)) for way in ways])
        for i, own in enumerate(trials)
    ]
    note = (
        f"These are the {len(lowest)} groups that start lowest. The JSON has all."
        if len(lowest) < len(others)
        else ""
    )
    yield Table("Each group's ratio", note, rows)
