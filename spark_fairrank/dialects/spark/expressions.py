"""A fitted model as Spark SQL expressions. Both engines and ``to_sql`` are built from these."""

import re
from collections.abc import Mapping, Sequence

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.coin import spark_hash
from spark_fairrank.core.rows.screening import Fault
from spark_fairrank.core.rules.lookup import Grid, Lookup
from spark_fairrank.core.rules.lookup_plan import plan_lookup
from spark_fairrank.dialects.cases import refusal
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.columns import Row
from spark_fairrank.dialects.spark.sql import Input, Steps

_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


def lookup_of(model: FittedModel) -> Lookup:
    return plan_lookup([rule.pieces for rule in model.all_rules], model.fallback.sign)


def raised(opening: str, shown: Sequence[str], closing: str) -> str:
    parts, quote = [sql.string(opening)], sql.made_text("chr(39)")
    for index, column in enumerate(shown):
        text = f"CAST(CAST(CAST({column} AS STRING) AS BINARY) AS STRING)"
        parts.append(sql.string(", " if index else ": "))
        parts.append(f"coalesce(concat({quote}, {text}, {quote}), 'null')")
    return f"raise_error(concat({', '.join(parts)}, {sql.string(closing)}))"


def rule_index(steps: Steps, model: FittedModel, row: Row) -> str:
    """The step with the index of a row's rule. For a bad row it is null, or an error is raised."""
    score, segments, groups, ids = row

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
    """The twin of ``core.rules.lookup.evaluate``. A null rule gives null."""
    x = score if lookup.sign > 0 else f"(-{score})"
    grid, own_edges = lookup.grid, lookup.shifts is None
    at = f"{rule} * {grid.cells}" if own_edges else sql.item(lookup.edge_sets, "INT", rule)
    if grid.cells > 1:
        at += f" + {grid_cell(steps, grid, x)}"
    at = steps.add("piece", sql.item(lookup.first, "INT", at))
    for stride in lookup.strides:
        edge = sql.item(lookup.edges[stride:], "DOUBLE", at)
        at = steps.add("piece", f"{at} + IF({x} >= {edge}, {stride}, 0)")
    piece = at
    if not own_edges:
        piece = steps.add("piece", f"{at} + {sql.item(lookup.shifts, 'INT', rule)}")
    level = sql.item(lookup.levels, "DOUBLE", piece)
    if lookup.slopes is None:
        return level
    anchor, slope = sql.item(lookup.edges, "DOUBLE", at), sql.item(lookup.slopes, "DOUBLE", piece)
    return f"{level} + ({x} - {anchor}) * {slope}"


def grid_cell(steps: Steps, grid: Grid, x: str) -> str:
    low, high = sql.double(grid.low), sql.double(grid.high)
    x = steps.add("clipped", f"greatest(least({x}, {high}), {low})")
    terms = []
    for pivot in grid.pivots:
        distance = f"({x} - {sql.double(pivot)})"
        size = "sqrt(" * grid.roots + f"abs({distance})" + ")" * grid.roots
        sign = {grid.low: "", grid.high: "-"}.get(pivot, f"signum({distance}) * ")
        terms.append(f"({sign}{size})")
    position = f"({' + '.join(terms)} - {sql.double(grid.origin)})"
    return f"CAST({position} * {sql.double(grid.factor)} AS INT)"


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
