"""A model as one CASE that a reviewer can read, in any dialect."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from math import inf, nextafter
from typing import NamedTuple, Protocol

from spark_fairrank.core.errors import ROW_ERROR_END, ROW_ERROR_START
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rules import Rule

# SQL that stops the query, given the words before and after the values of some columns.
Raised = Callable[[str, Sequence[str], str], str]
# A column of numbers or of times needs respelling only where it could match one of a model's keys.
NUMBER_KEY, TIME_KEY = re.compile(r"-?[0-9.]+"), re.compile(r"\d{4}-\d\d-\d\d( [0-9:.]+)?")


class Spelling(Protocol):
    """No result has a line break, so that SQL can be indented."""

    def string(self, text: str) -> str: ...

    def double(self, value: float) -> str: ...

    def is_finite(self, number: str) -> str: ...

    def raised(self, opening: str, shown: Sequence[str], closing: str) -> str: ...


class Prepared(NamedTuple):
    """The names of columns with a row's score as a double, and its keys as canonical texts."""

    score: str
    segments: list[str]
    groups: list[str]
    has_id: str | None
    # Only a dialect that tosses the coin depends on how an id is spelt.
    has_changed_id: str | None = None


def has_key(model: FittedModel, position: int, pattern: re.Pattern[str]) -> bool:
    """``position`` counts the segment columns, and then the group columns."""
    return any(map(pattern.fullmatch, model.known_texts[position]))


def refusal(model: FittedModel, raised: Raised, fault: Fault, shown: Sequence[str] = ()) -> str:
    if model.settings.handle_invalid != "error":
        return "NULL"
    cause, fix = model.refusal(fault)
    return raised(f"{ROW_ERROR_START}Found a row with {cause}", shown, f". {fix}{ROW_ERROR_END}")


def by_rule(
    model: FittedModel, spelling: Spelling, row: Prepared, result: Callable[[int], str]
) -> str:
    """``result`` gives the SQL for a row that has the rule of that index."""

    def otherwise(segment: GroupKey, fault: Fault, shown: list[str]) -> str:
        if model.settings.handle_invalid == "keep":
            return result(model.rule_indices[segment])
        return refusal(model, spelling.raised, fault, shown)

    def among(indices: Mapping[GroupKey, int], segment: GroupKey) -> str:
        if not row.groups:
            return result(indices[()])
        sharing = defaultdict(list)
        for key, index in indices.items():
            sharing[index].append(_is(spelling, row.groups, key))
        branches = [(" OR ".join(tests), result(index)) for index, tests in sharing.items()]
        return case(branches, otherwise(segment, Fault.GROUP, row.groups))

    segments: dict[GroupKey, dict[GroupKey, int]] = defaultdict(dict)
    for key, index in model.known_rules.items():
        segments[key[: len(row.segments)]][key[len(row.segments) :]] = index
    if row.segments:
        branches = [(_is(spelling, row.segments, s), among(own, s)) for s, own in segments.items()]
        valid = case(branches, otherwise((), Fault.SEGMENT, row.segments))
    else:
        valid = among(segments[()], ())
    faults = {Fault.SCORE: f"{row.score} IS NULL OR NOT {spelling.is_finite(row.score)}"}
    if row.has_id:
        faults[Fault.ID] = f"NOT {row.has_id}"
    if row.has_changed_id:
        faults[Fault.CHANGED_ID] = row.has_changed_id
    return case([(test, refusal(model, spelling.raised, f)) for f, test in faults.items()], valid)


def chance(rule: Rule, spelling: Spelling, score: str) -> str:
    """The bands of a rule that decides, from the hardest to meet."""
    edges, levels, _ = rule.pieces
    meets = ">=" if rule.sign > 0 else "<="
    bands, below = [], levels[0]
    for edge, end, level in zip(edges, [*edges[1:], inf], levels[1:], strict=False):
        cut = spelling.double(rule.sign * edge + 0.0)
        if end == nextafter(edge, inf):
            bands.append((f"{score} = {cut}", spelling.double(level)))
        elif level != below:
            bands.append((f"{score} {meets} {cut}", spelling.double(below := level)))
    return case(bands[::-1], spelling.double(levels[0]))


def case(branches: Sequence[tuple[str, str]], otherwise: str) -> str:
    if not branches:
        return otherwise
    lines = [*(f"WHEN {test} THEN {result}" for test, result in branches), f"ELSE {otherwise}"]
    return "CASE" + "".join(f"\n{line}" for line in lines).replace("\n", "\n  ") + "\nEND"


def _is(spelling: Spelling, columns: Sequence[str], key: GroupKey) -> str:
    parts = zip(columns, key, strict=True)
    return " AND ".join(f"{column} = {spelling.string(text)}" for column, text in parts)
