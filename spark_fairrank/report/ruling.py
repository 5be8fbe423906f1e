"""The report's first sentences, where there is a gate: its verdict, and the figure behind it."""

from typing import NamedTuple

from spark_fairrank.core.errors import count_of
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.figures.calibration import band_text
from spark_fairrank.figures.words import interval, listed, quoted, shortened
from spark_fairrank.gate.limits import Limit
from spark_fairrank.gate.verdict import Gate

_OPENINGS = {
    "pass": "The gate passes",
    "fail": "The gate fails",
    "too little data": "The gate has too little data to pass or fail",
}


class Ruling(NamedTuple):
    headline: str
    detail: str


def ruling(gate: Gate, adverse: bool | None, after_model: bool = False) -> Ruling:
    limit = _deciding(gate)
    figure, found, pair = limit.figure, limit.found, limit.pair
    between = f" between {_name(pair.behind)} and {_name(pair.ahead)}" if pair else ""
    value = figure.spell(found.value)
    if limit.doubts and not limit.by_chance:
        value = f"{value} but in doubt" if found.defined else "in doubt"
    elif limit.withheld:
        value = "withheld, since it rests on hidden groups"
    elif limit.verdict == "too little data" and found.defined:
        value += f" but could be anywhere from {interval(found, figure.spell)}"
    headline = (
        f"{_OPENINGS[gate.verdict]}: {_where(limit, gate)}the {figure.term}{between} is {value}, "
        f"and it must not be {limit.side} {limit.limit:g}."
    )
    meaning = figure.meaning_where(adverse)
    detail = [f"{figure.title}: {meaning[0].lower()}{meaning[1:]}"]
    if (told := pair or limit.worst) and told.wording:
        detail.append(f"Here {told.compared(_name)}.")
    if pair and (breaking := limit.breaking) and not breaking.is_between(pair):
        rates = f": {breaking.compared(_name)}" if breaking.wording else ""
        detail.append(
            f"The failure is surest between {_name(breaking.behind)} and "
            f"{_name(breaking.ahead)}{rates}."
        )
    if limit.group is not None and limit.band:
        detail.append(f"In {_name(limit.group)}, {band_text(limit.band)}.")
    # A failure stands whatever was left out, and may be that very group's under another limit.
    if gate.passed and (aside := sorted({name for own in gate._limits for name in own.left_out})):
        detail.append(f"The verdict leaves out {listed(aside)}: too few rows.")
    if after_model:
        detail.append("The figures are those after the model.")
    return Ruling(headline, " ".join(detail))


def _deciding(gate: Gate) -> Limit:
    """Return the first limit with the gate's verdict, in the segment where it is at its worst."""
    limits = [limit for limit in gate._limits if limit.verdict == gate.verdict]
    first = next((limit for limit in limits if not limit.segment), limits[0])
    if not first.segment:
        return first
    alike = (each for each in limits if (each.name, each.side) == (first.name, first.side))
    sign = 1 if first.side == "above" else -1
    defined = (limit for limit in alike if limit.found.defined)
    return max(defined, key=lambda limit: sign * limit.found.value, default=first)


def _where(limit: Limit, gate: Gate) -> str:
    return _when(limit, gate) + "in the queries of several groups, " * limit.contested


def _when(limit: Limit, gate: Gate) -> str:
    if limit.latest:
        return f"on the latest {limit.latest} dates together, "
    if limit.averaged:
        return "averaged over the segments, "
    if limit.segment:
        which = "even in the worst segment," if gate.passed else "in the segment"
        return f"{which} {_name(group_name(limit.segment))}, "
    return f"averaged over {count_of(gate._together, 'segment')}, " if gate._together else ""


def _name(name: str) -> str:
    return quoted(shortened(name))
