"""A fitted model as Spark SQL expressions. Both engines and ``to_sql`` are built from these."""

import re
from collections.abc import Mapping, Sequence

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.coin import spark_hash
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rules.lookup import Grid, Lookup
from spark_fairrank.core.rules.lookup_plan import plan_lookup
from spark_fairrank.dialects.cases import refusal
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.columns import Row
from spark_fairrank.dialects.spark.sql import Input, Steps

_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


def lookup_of(model: FittedModel) -> Lookup:
    sign = model.fallback.sign
    deciles = [sign * score for group in model.groups.values() for score in group.marks]
    return plan_lookup([rule.pieces for rule in model.all_rules], sign, deciles)


def raised(opening: str, shown: Sequence[str], closing: str) -> str:
    """The values are put into the message by ``overlay``, which makes far less code than concat."""

    def inserted(text: str, into: str, after: int) -> str:
        return f"overlay({into} PLACING {text} FROM {after + 1} FOR 0)"

    gaps = ": " * bool(shown) + ", " * (len(shown) - 1)
    message = sql.string(opening + gaps + closing)
    for index, column in reversed(list(enumerate(shown))):
        text = f"CAST(CAST(CAST({column} AS STRING) AS BINARY) AS STRING)"
        quoted = inserted(text, sql.string("''"), after=1)
        message = inserted(f"coalesce({quoted}, 'null')", message, len(opening) + 2 * (index + 1))
    return f"raise_error({message})"


def rule_index(steps: Steps, model: FittedModel, row: Row) -> str:
    """The step with the index of a row's rule. For a bad row it is null, or an error is raised."""
    score, segments, groups, ids, has_changed_id = row

    def refuse(fault: Fault, shown: Sequence[Input] = ()) -> str:
        return refusal(model, raised, fault, [column.sql for column in shown])

    keep = model.settings.handle_invalid == "keep"
    fallbacks = model.rule_indices
    otherwise = str(fallbacks[()]) if keep else refuse(Fault.GROUP, groups)
    if segments:
        own = {key: fallbacks[key] for key in model.segments}
        fallback = steps.add("fallback", _known_rule(steps, own, segments, str(fallbacks[()])))
        unseen = f"{fallback} = {fallbacks[()]}"
        otherwise = (
            fallback if keep else f"IF({unseen}, {refuse(Fault.SEGMENT, segments)}, {otherwise})"
        )
    index = _known_rule(steps, model.known_rules, [*segments, *groups], otherwise)
    if has_changed_id:
        index = f"IF({has_changed_id}, {refuse(Fault.CHANGED_ID)}, {index})"
    if ids:
        index = f"IF({' AND '.join(map(sql.has_text, ids))}, {index}, {refuse(Fault.ID)})"
    return steps.add("rule", f"IF({sql.is_finite(score)}, {index}, {refuse(Fault.SCORE)})")


def _known_rule(
    steps: Steps, indices: Mapping[GroupKey, int], groups: Sequence[Input], otherwise: str
) -> str:
    if not groups:
        return str(indices[()])
    # Integer columns are matched as integers, which saves making a string for every row.
    integral = [column.is_a(*sql.INTEGERS) for column in groups]
    columns = [
        f"CAST({column.sql} AS BIGINT)" if whole else sql.text_bytes(column)
        for column, whole in zip(groups, integral, strict=True)
    ]
    rules = {
        key: index
        for key, index in indices.items()
        if all(_is_long(part) or not whole for part, whole in zip(key, integral, strict=True))
    }
    if not rules:
        return f"CAST({otherwise} AS INT)"
    # Even for two groups a hash beats comparing names, whose branches the processor mispredicts.
    by_hash = {_hash(key, integral): rule for key, rule in rules.items()}
    return sql.value_by_hash(steps, f"xxhash64({', '.join(columns)})", by_hash, otherwise)


def _is_long(text: str) -> bool:
    return len(text) <= 20 and bool(_INTEGER.fullmatch(text)) and -(2**63) <= int(text) < 2**63


def _hash(key: Sequence[str], integral: Sequence[bool]) -> int:
    parts = zip(key, integral, strict=True)
    return spark_hash(
        int(p).to_bytes(8, "little", signed=True) if whole else p for p, whole in parts
    )


def looked_up(steps: Steps, lookup: Lookup, score: str, rule: str) -> str:
    """The twin of ``core.rules.lookup.evaluate``. A null rule gives null.

    Java inlines only 8,000 bytes of code into a stage's loop, and the rest runs slowly. So the
    score is never null, and indices are joined by bits, which ANSI mode does not check.
    """
    x = steps.add("x", f"coalesce({'-' * (lookup.sign < 0)}{score}, 0D)")
    grid, own_edges, by_cell = lookup.grid, lookup.shifts is None, lookup.first is None
    at = _shifted(rule, grid.cells) if own_edges else steps.item(lookup.edge_sets, "INT", rule)
    if grid.cells > 1:
        at = f"{at} | {grid_cell(grid, x)}"
    at = _shifted(at, 2 ** len(lookup.strides)) if by_cell else steps.item(lookup.first, "INT", at)
    at = steps.add("piece", at)
    for stride in lookup.strides:
        passed = f"IF({x} >= {steps.item(lookup.edges[stride:], 'DOUBLE', at)}, {stride}, 0)"
        at = steps.add("piece", f"{at} {'|' if by_cell else '+'} {passed}")
    piece = at
    if not own_edges:
        piece = steps.add("piece", f"{at} + {steps.item(lookup.shifts, 'INT', rule)}")
    level = steps.item(lookup.levels, "DOUBLE", piece)
    if lookup.slopes is None:
        return level
    anchor, slope = (
        steps.item(lookup.edges, "DOUBLE", at),
        steps.item(lookup.slopes, "DOUBLE", piece),
    )
    return f"{level} + ({x} - {anchor}) * {slope}"


def _shifted(index: str, power_of_two: int) -> str:
    return f"shiftleft({index}, {power_of_two.bit_length() - 1})" if power_of_two > 1 else index


def grid_cell(grid: Grid, x: str) -> str:
    """The twin of ``Grid.cell``, with the last cell in place of -1."""

    def minus(number: str, constant: float) -> str:
        return f"({number} - {sql.double(constant)})" if constant else number

    def root(number: str) -> str:
        return "sqrt(" * grid.roots + number + ")" * grid.roots

    def term(pivot: float) -> str:
        if pivot == grid.low:
            return root(minus(x, pivot))
        if pivot == grid.high:
            return f"(-{root(f'({sql.double(pivot)} - {x})')})"
        return f"signum({minus(x, pivot)}) * {root(f'abs({minus(x, pivot)})')}"

    position = minus(f"({' + '.join(map(term, grid.pivots))})", grid.origin)
    inside = f"CAST({position} * {sql.double(grid.factor)} AS INT)"
    low, high = sql.double(grid.low), sql.double(grid.high)
    return f"IF({x} < {low}, {grid.cells - 1}, IF({x} < {high}, {inside}, {grid.cells - 2}))"


def outputs(model: FittedModel, value: str, coin: str | None) -> dict[str, str]:
    """Each output column, given the value of a row's rule."""
    return dict(zip(model.settings.output_cols, (value, _decision(value, coin)), strict=False))


def coin_of(model: FittedModel, row: Row) -> str | None:
    return sql.draw("coin", model.settings.seed, row.ids) if model.tosses_coins else None


def _decision(chance: str, coin: str | None) -> str:
    if coin is None:
        return f"CAST({chance} AS INT)"
    # One test that is seldom true, where two comparisons would each be mispredicted.
    tossed = f"{chance} * (1D - {chance}) > 0D"
    return f"IF({tossed}, CAST({coin} < {chance} AS INT), CAST({chance} AS INT))"
