"""Checks that a gate hides no harm in the rows it does not compare: small groups, or none."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from spark_fairrank.checks.finding import (
    Case,
    Question,
    compares_groups,
    in_case,
    in_gate,
)
from spark_fairrank.checks.missing import MANY_UNKNOWN
from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.core.notices import Check, Notice, gravest_first
from spark_fairrank.core.scores.table import Bools
from spark_fairrank.evidence.evidence import SMALL_GROUPS, AnyEvidence
from spark_fairrank.figures import FIGURES
from spark_fairrank.figures.bounds import Bound
from spark_fairrank.figures.decisions import SELECTION_RATE_GAP
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.figures.words import percent

# Beside a group so many times its size, a comparison's noise is nearly all the small group's.
_DWARFS = 10
# Rows with no group are tried in the groups at the worst pair, and in so many of the smallest.
_SMALLEST_TRIED = 4
# Rows with no group often differ a little. Laid on a rarer group, any difference would be large.
_LEAST_BLAMED = 0.05
# Their difference is tested as one of so many, so that groups missing at random seldom show one.
_SELDOM = 20

SMALL_GROUPS_JOINED = Check(
    "small_groups_joined",
    "note",
    "It names the groups under `min_group_share`, which a gate judged as one.",
)
SMALL_GROUPS_UNPROVEN = Check(
    "small_groups_unproven",
    "warning",
    "Even together, the groups under `min_group_share` are under that share and prove nothing. The "
    "verdict is of the others, and says so.",
    "Audit more of their rows.",
)
SMALL_GROUP_HARMED = Check(
    "small_group_harmed",
    "doubt",
    "A group under `min_group_share` is past the limit, and differs from a larger group beyond "
    "chance. The same test runs on the small groups as one. With several `groupCols`, it also runs "
    "on those that share a value, such as one race in many small states.",
    "Look into that group, and audit more of its rows.",
    if_hidden="A group under min_group_share is past the limit, and further from even than chance "
    "would explain. Audit more of its rows.",
)


@in_case(SMALL_GROUP_HARMED)
def small_group_harmed(case: Case) -> Iterator[str]:
    return _harmed(case.bound, case.apart, case.small, case.tests * len(case.terms.bounds))


@in_gate(SMALL_GROUP_HARMED)
def small_group_harmed_on_average(question: Question) -> Iterator[str]:
    for rows, small in _over_all_segments(question):
        for text in _harmed(question.bound, rows, small, len(question.terms.bounds)):
            yield f"Over all segments: {text}"


def _over_all_segments(question: Question) -> Iterator[tuple[AnyEvidence, Bools]]:
    """Where each day is judged, a group may be too small to show anything on any one."""
    bound, study, terms = question
    if len(study.parts) > 1 and terms.min_share and not terms.together:
        rows = study.together if study.can_average(bound.figure) else study.overall
        if (small := rows.small(bound.figure, terms.min_share)).any():
            yield rows, small


def _harmed(bound: Bound, apart: AnyEvidence, small: Bools, tests: int) -> Iterator[str]:
    if not (small.any() and bound.is_broken_by(apart.figures[bound.name])):
        return
    ways = [{}, *_ways_to_join(apart, small)]
    for sets in ways:
        rows, suspects = apart, small
        if sets:
            rows = apart.joining(sets)
            suspects = np.arange(len(rows.groups)) >= len(rows.groups) - len(sets)
        if text := _clearly_uneven(bound, rows, suspects, tests * len(ways)):
            yield text
            return


def _ways_to_join(apart: AnyEvidence, small: Bools) -> Iterator[dict[str, Bools]]:
    if small.sum() < 2:
        return
    yield {SMALL_GROUPS: small}
    columns = apart.settings.group_cols
    for position, column in enumerate(columns if len(columns) > 1 else ()):
        # The groups that a model pooled have one name for all columns.
        values = np.array([(g.key or ("",))[: position + 1][-1] for g in apart.groups])
        own = dict.fromkeys(values[small].tolist())
        if 1 < len(own) < small.sum():
            yield {f"(small groups with {column} {v})": small & (values == v) for v in own}


def _clearly_uneven(bound: Bound, rows: AnyEvidence, suspects: Bools, tests: int) -> str | None:
    figure, level = bound.figure, rows.inputs.level._replace(exact=True)
    sizes, tests = np.array([group.rows for group in rows.groups]), tests * int(suspects.sum())
    # What shows that the group differs, and the sides on which that is tested.
    uneven, sides = figure, 2
    if figure.miscounts:
        gaps = figure.miscounts(rows.inputs).gaps(level)
        past = [i for i in np.flatnonzero(suspects).tolist() if bound.is_broken_by(gaps[i])]
        compared = [max(past, key=lambda i: gaps[i].low)] if past else []
    elif figure.is_change and figure.extremes:
        own = figure.extremes(rows.comparing(suspects).inputs)
        compared = [] if (at := own.clearest(level)) is None else [int(own.groups[at])]
        tests *= len(own.groups) // int(suspects.sum())
    else:
        room = bound.room
        if figure.extremes:
            own, uneven, room = figure.extremes(rows.inputs), FIGURES[f"{figure.rates[0]}_gap"], 0
            values = zip(own.groups, own.estimates.values, strict=True)
            allowed = [group for group, value in values if bound.allows(value)]
            suspects = suspects & ~np.isin(np.arange(len(sizes)), allowed)
        assert uneven.contrasts
        contrasts = uneven.contrasts(rows.inputs)
        pair, sides = contrasts.clearest_of(suspects, room, level), 2 - contrasts.is_one_sided
        compared = sorted(pair[:2], key=lambda i: not suspects[i]) if pair else []
    if not compared:
        return None
    if uneven.contrasts:
        others = sizes[rows.measured_against(figure) & ~suspects]
        tests *= min(1 + int(np.sum(others < _DWARFS * sizes[compared[0]])), len(others))
    both, level = (
        rows.comparing(np.isin(np.arange(len(sizes)), compared)),
        level.among(tests * sides),
    )
    found = both.at(figure, level)
    if not (uneven.is_uneven(both.at(uneven, level)) and bound.is_broken_by(found)):
        return None
    name, *other = (rows.names[i] for i in compared[: 1 if figure.extremes else 2])
    return (
        f"For {name!r}, which is under min_group_share, {bound.name} is "
        f"{figure.spell(found.value)}{''.join(f' against {own!r}' for own in other)}. That is past "
        "the limit, and further from even than chance would explain. Audit more of its rows."
    )


UNKNOWN_ROWS_DIFFER = Check(
    "unknown_rows_differ",
    "doubt",
    "The rows with no group would break a limit if they all belonged to one of the groups. Or they "
    f"are {MANY_UNKNOWN:.0%} of the rows, and as a group of their own they would fail it. Or they "
    "are so many, and differ so clearly, that the smallest group would break it if the difference "
    f"came from its part of them, which is taken as at least {_LEAST_BLAMED:.0%}. With "
    "dates together, the latest are tested too. Where only a few fail it, as a group of their own, "
    "this is a warning.",
    "Find their group. If they belong to no one group, filter them out.",
    undermines=compares_groups,
    if_hidden="The rows with no group are in no gap, and could break the limit. Find their group "
    "or, if they belong to no one group, filter them out.",
)


@in_case(UNKNOWN_ROWS_DIFFER)
def unknown_rows_differ(case: Case) -> Iterator[Notice]:
    if not (case.figure.is_worst_of_groups and case.apart.unknown.any()):
        return
    found = [*_about_unknown_rows(case, case.evidence, case.apart), *_diluted(case)]
    if average := case.average:
        # Rows that mostly fill segments of their own are compared over all rows.
        if (average.together.shares_in_company(average.inputs.known)[average.unknown] < 0.5).any():
            overall = case.study.overall
            large = overall.inputs.known & ~overall.small(case.figure, case.terms.min_share)
            found += _about_unknown_rows(case, overall.comparing(large))
        for count, chosen in case.study.windows:
            late = average.only(chosen).comparing(average.inputs.known & ~case.small)
            for own in _about_unknown_rows(case, late, tests=len(case.study.windows)):
                found.append(own._replace(finding=f"On the latest {count} dates, {own.finding}"))
    yield from gravest_first(found)[:1]


@in_gate(UNKNOWN_ROWS_DIFFER)
def unknown_rows_of_small_groups(question: Question) -> Iterator[str]:
    bound = question.bound
    for rows, small in _over_all_segments(question):
        joined = rows.unknown.any() and rows.joining({SMALL_GROUPS: small | rows.unknown})
        if joined and (found := joined.clearly_past(bound, len(question.terms.bounds))):
            yield (
                f"Over all segments: if the rows with no group belong to "
                f"{listing(compress(rows.names, small))}, {bound.name} is "
                f"{bound.figure.spell(found.value)}. Find their group."
            )


def _about_unknown_rows(
    case: Case, rows: AnyEvidence, apart: AnyEvidence | None = None, tests: int = 0
) -> Iterator[Notice]:
    """With ``tests``, these rows are one of so many parts, and must be clearly past the limit."""
    bound, figure, unknown = case.bound, case.figure, rows.unknown
    as_group = rows.comparing(rows.inputs.known | unknown)
    alone = as_group.figures[bound.name]
    # They may also be better off than the reference group and belong to it, or be all of a
    # group's positives, which alone have no gap.
    if not (bound.is_broken_by(alone) or figure.needs & (Needs.REFERENCE | Needs.LABELS)):
        return
    if tests and rows.clearly_past(bound, tests):
        return
    count = count_of(sum(group.rows for group in compress(rows.groups, unknown)))
    opening = f"The {count} with no group are in no gap, and are"
    if tests:
        opening = f"{percent(rows.unknown_share)} of the rows have no group, and are"
    fix = "Find their group or, if they belong to no one group, filter them out."
    fails = as_group.clearly_past(bound, tests) if tests else bound.verdict_at(alone) == "fail"
    unlike = f"{opening} treated unlike the rest: as a group they make {bound.name}"
    if fails and rows.unknown_share >= MANY_UNKNOWN:
        yield UNKNOWN_ROWS_DIFFER.notice(f"{unlike} {figure.text(alone)}. {fix}")
        return
    # A small group has proved nothing, so with these rows it must be clearly past the limit.
    homes = [(rows, np.arange(len(unknown)) == i, tests) for i in _likeliest_homes(case, rows)]
    if apart and case.small.any():
        homes.append((apart, case.small, case.tests))
    for own, home, among in homes:
        name = own.names[int(home.argmax())] if home.sum() == 1 else SMALL_GROUPS
        joined = own.joining({name: home | own.unknown})
        found = joined.clearly_past(bound, among) if among else joined.figures[bound.name]
        if found and bound.is_broken_by(found):
            is_past = bound.is_broken_by(rows.figures[bound.name])
            effect = (
                "not sure to bring the figure within its limit"
                if is_past
                else "enough to break the limit"
            )
            yield UNKNOWN_ROWS_DIFFER.notice(
                f"{opening} {effect}: if they all belong to {name!r}, "
                f"{bound.name} is {figure.spell(found.value)}. {fix}"
            )
            return
    if fails and not tests:
        yield UNKNOWN_ROWS_DIFFER.notice(
            f"{unlike} {figure.text(alone)}. They are too few to break the limit in any group.",
            "warning",
        )


def _diluted(case: Case) -> Iterator[Notice]:
    """Every group may lose the same share, and one of them just the rows that show its harm."""
    rows, figure = case.apart, case.figure
    known = rows.inputs.known & (rows.shares() > 0)
    if rows.unknown_share < MANY_UNKNOWN or not (figure.contrasts and known.any()):
        return
    both = rows.joining({"(with a group)": known, "(with none)": rows.unknown})
    found, level = both.figures[figure.name], both.inputs.level.among(_SELDOM * case.tests)
    shortfall = 1 - found.value if figure.higher_is_better else found.value
    shares = rows.shares()[known]
    blamed = max(shares.min() / shares.sum(), _LEAST_BLAMED)
    if not shortfall * rows.unknown_share / blamed > case.bound.room > 0:
        return
    # All of the rows have a decision, so that may show a difference where the figure cannot.
    shown = [figure, *[SELECTION_RATE_GAP] * (SELECTION_RATE_GAP.name in both.figures)]
    if any(own.is_uneven(both.at(own, level)) for own in shown):
        yield UNKNOWN_ROWS_DIFFER.notice(
            f"{percent(rows.unknown_share)} of the rows have no group, and they are treated unlike "
            f"the rest: between the two, {figure.name} is {figure.spell(found.value)}. If one "
            "group's part of them makes that difference, it is past the limit. Find their groups."
        )


def _likeliest_homes(case: Case, rows: AnyEvidence) -> list[int]:
    known = sorted(np.flatnonzero(rows.inputs.known).tolist(), key=lambda i: rows.groups[i].weight)
    contrasts = case.figure.contrasts and case.figure.contrasts(rows.inputs)
    pair = contrasts and contrasts.worst_pair(rows.inputs.level)
    return list(dict.fromkeys([*known[:_SMALLEST_TRIED], *(pair[:2] if pair else ())]))
