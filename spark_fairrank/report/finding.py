"""The finding in plain words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from spark_fairrank.core.errors import count_of
from spark_fairrank.core.metrics import FOUR_FIFTHS, meets_four_fifths
from spark_fairrank.report.document import Document, View
from spark_fairrank.report.words import (
    Figure,
    interval,
    number,
    percent,
    quoted,
    shortened,
    some_of,
    term,
    with_interval,
)

_CONTRASTS = {
    "xauc": "a positive of {ahead} outranks a negative of {behind} {high} of the time, "
    "against {low} the other way round",
    "prf": "a positive of {ahead} outranks {high} of all negatives, against {low} for {behind}",
    "tpr": "{high} of the positives of {ahead} are selected, against {low} for {behind}",
    "fpr": "{high} of the negatives of {ahead} are selected, against {low} for {behind}",
    "selection_rate": "{high} of {ahead} are selected, against {low} of {behind}",
    "above_median": "{high} of {ahead} are in the top half of scores, against {low} of {behind}",
}


# An interval wider than this says too little for "not distinguishable" to be read as good news.
_WIDE_INTERVAL = 0.1
# With millions of rows any drift is distinguishable, so advice waits for drift of this size.
_SLIGHT_DRIFT = 0.01


class Point(NamedTuple):
    topic: str
    text: str


def headline(doc: Document) -> str:
    name = doc.main_gap
    figure = doc.now["figures"][name]
    if len(doc.compared) < 2:
        return "There are not two groups to compare, so no gap can be measured."
    if figure["value"] is None:
        return f"The {term(name)} is undefined on these rows."
    if doc.before and doc.changes(name) and doc.before["figures"][name]["value"] is not None:
        was, now = number(doc.before["figures"][name]["value"]), number(figure["value"])
        change = f"leaves the {term(name)} at {now}"
        if was != now:
            verb = "lowers" if float(now) < float(was) else "raises"
            change = f"{verb} the {term(name)} from {was} to {now}"
        return f"The adjustment {change}, which {_verdict(name, figure)}."
    return f"The {term(name)} is {number(figure['value'])}, which {_verdict(name, figure)}."


def points(doc: Document) -> list[Point]:
    found = []
    if len(doc.compared) > 1:
        found.append(Point("Ranking", _gap(doc, doc.ranking_gap)))
        if doc.has_decisions:
            decisions = Point("Decisions", f"{_gap(doc, doc.decision_gap)}\n{_source(doc)}")
            found.insert(int(doc.scores_change), decisions)
            found.append(Point("Four-fifths rule", _four_fifths(doc)))
    if doc.model:
        found.append(Point("Cost", " ".join(_cost(doc, doc.model))))
        found.append(Point("Drift", _drift(doc.now["figures"])))
    return found


def _is_clear(name: str, figure: Figure) -> bool:
    return bool(figure["high"] < 1 if name.endswith("_ratio") else figure["low"] > 0)


def _verdict(name: str, figure: Figure) -> str:
    even = "1 (equal shares)" if name.endswith("_ratio") else "zero"
    if _is_clear(name, figure):
        return f"is distinguishable from {even}"
    if figure["high"] - figure["low"] > _WIDE_INTERVAL:
        return f"is too uncertain to judge: it could be anywhere from {interval(figure)}"
    worst = f"low as {number(figure['low'])}"
    if name.endswith("_gap"):
        worst = f"large as {number(figure['high'])}"
    return f"is not distinguishable from {even} but could be as {worst}"


def _gap(doc: Document, name: str) -> str:
    if doc.now["figures"][name]["value"] is None:
        return f"The {term(name)} is undefined: no two groups have the rows that it needs."
    if doc.before and doc.changes(name):
        return (
            f"Before, the {_state(doc, name, doc.before)}\nAfter, the {_state(doc, name, doc.now)}"
        )
    unchanged = " The adjustment does not change this." if doc.model else ""
    return f"The {_state(doc, name, doc.now)}{unchanged}"


def _state(doc: Document, name: str, view: View) -> str:
    figure, pair = view["figures"][name], doc.pair_behind(name, view)
    text = f"{term(name)} is {with_interval(figure)}"
    if pair is None:
        return f"{text}."
    if pair.high - pair.low > 1e-9:
        text += ": " + _CONTRASTS[pair.rate].format(
            ahead=quoted(doc.label(pair.ahead)),
            behind=quoted(doc.label(pair.behind)),
            high=percent(pair.high),
            low=percent(pair.low),
        )
    if _is_clear(name, figure):
        return f"{text}. That is more than chance would explain."
    return f"{text}. That is not distinguishable from chance."


def _source(doc: Document) -> str:
    if doc.method == "thresholds":
        return f"“Before” means {doc.decisions_before}."
    return f"The decisions come from {doc.decisions_before}."


def four_fifths_result(ratio: Figure) -> str:
    if ratio["value"] is None:
        return "undefined"
    if meets_four_fifths(ratio["value"]):
        return "met" if ratio["low"] >= FOUR_FIFTHS else "met, within doubt"
    return "not met" if ratio["high"] < FOUR_FIFTHS else "not met, within doubt"


def _four_fifths(doc: Document) -> str:
    ratio = doc.now["figures"]["impact_ratio"]
    if ratio["value"] is None:
        return "Undefined: no group has anyone selected."
    text = f"{four_fifths_result(ratio).capitalize()}: the impact ratio is {with_interval(ratio)}"
    if "doubt" in text:
        text += ", an interval that reaches both sides of 0.8"
    under = sorted(
        (doc.groups[i]["impact_ratio"]["value"], i)
        for i in doc.compared
        if doc.groups[i]["meets_four_fifths"] is False
    )
    if under:
        text += f". Under 0.8: {some_of([doc.label(i) for _, i in under])}"
    if doc.before and doc.decisions_change:
        was = doc.before["figures"]["impact_ratio"]
        text += f". Before the adjustment the ratio was {with_interval(was)}"
    return f"{text}. The rule presumes that being selected is the favourable result."


def _cost(doc: Document, model: dict[str, Any]) -> Iterator[str]:
    cost = model["cost"]
    measure = "AUC" if cost["measure"] == "auc" else "The loss per row"
    if cost["cost"] is None:
        yield "The cost in accuracy is undefined without both outcomes."
    else:
        kind = "a gain" if cost["cost"] < 0 else "a cost"
        yield (
            f"{measure} goes from {number(cost['before'])} to {number(cost['after'])}, "
            f"{kind} of {abs(cost['cost']):.4f}."
        )
    gain, lose = (
        percent(sum(g["share"] * m[side] for g, m in zip(doc.groups, model["groups"], strict=True)))
        for side in ("gain", "lose")
    )
    if doc.scores_change:
        yield f"The scores of {gain} of rows move towards positive, and those of {lose} away."
        yield "The order within each group stays."
        return
    against = "Against the group-blind threshold, " if doc.decision_column else "In all, "
    yield f"{against}{gain} of rows are newly selected and {lose} newly rejected."
    coin = doc.now["figures"]["coin_share"]["value"]
    yield f"A coin decides {percent(coin)} of rows." if coin else "No row is decided by coin."


def _drift(figures: dict[str, Figure]) -> str:
    moved = [
        name
        for name in ("score_drift", "share_drift")
        if figures[name]["value"] is not None and figures[name]["low"] > 0
    ]
    sizes = " and ".join(f"{term(name)} is {with_interval(figures[name])}" for name in moved)
    if any(figures[name]["low"] > _SLIGHT_DRIFT for name in moved):
        return (
            f"The rows differ from those that the model was fitted on: {sizes}. Consider a refit."
        )
    if moved:
        return f"There is a sign of drift since the fit, which may be slight: {sizes}."
    if figures["score_drift"]["value"] is None:
        return "Score drift is undefined: the model has seen none of these groups."
    return "Scores and group shares are not distinguishable from those at the fit."


def scope(doc: Document) -> str:
    columns = some_of([shortened(name) for name in doc.settings["group_cols"]])
    return f"{count_of(doc.now['rows'])} in {count_of(len(doc.compared), 'group')} by {columns}"
