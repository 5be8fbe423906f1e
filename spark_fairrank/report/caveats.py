"""What a reader must know before relying on the finding."""

from collections.abc import Iterator
from typing import Any

from spark_fairrank.core.errors import count_of
from spark_fairrank.report.document import Document
from spark_fairrank.report.words import percent, quoted, shortened, some_of, term

# With fewer rows, the interval of a rate near one half is wider than 0.1 either way.
_FEW_ROWS = 100


def caveats(doc: Document) -> list[str]:
    about_model = _about_model(doc, doc.model) if doc.model else ()
    return [*_about_rows(doc), *_about_groups(doc), *about_model, *_about_method(doc)]


def _about_rows(doc: Document) -> Iterator[str]:
    if unknown := doc.now["unknown_group_rows"]:
        yield (
            f"No group is known for {count_of(unknown)} ({percent(unknown / doc.now['rows'])}): "
            "counted in the totals and the tables, but in no gap or ratio."
        )
    for fault, rows in doc.now["left_out"].items():
        what = "decision" if fault == "selection" else fault
        yield f"Left out of every figure: {count_of(rows)} with an invalid {what}."


def _about_groups(doc: Document) -> Iterator[str]:
    tiny = [doc.label(i) for i in doc.compared if doc.groups[i]["rows"] < _FEW_ROWS]
    if tiny:
        yield (
            f"Fewer than {_FEW_ROWS} rows in {some_of(tiny)}. Small groups have wide intervals, "
            "and can set the largest gap by chance."
        )
    one_sided = [doc.label(i) for i in doc.compared if doc.groups[i]["positive_rate"] in (0, 1)]
    if one_sided:
        yield (
            f"Only one outcome occurs in {some_of(one_sided)}. Figures that need the other are "
            "undefined there, so a gap may be larger than shown."
        )


def _about_model(doc: Document, model: dict[str, Any]) -> Iterator[str]:
    unseen = [doc.label(i) for i in doc.compared if model["groups"][i]["rule"] is None]
    if unseen:
        kept = "unchanged scores" if doc.scores_change else "the group-blind threshold"
        yield f"The model has not seen {some_of(unseen)}, audited here with {kept}."
    if absent := model["absent_groups"]:
        names = some_of([shortened(name) for name in absent])
        yield f"The model also has a rule for {names}, with no rows here."
    if model["summary"].get("tolerance_met") is False:
        yield "The fit did not reach its tolerance, even on the calibration data."
    drift = doc.now["figures"]["score_drift"]["value"]
    if doc.now["rows"] == model["summary"]["rows"] and drift is not None and drift < 1e-3:
        yield (
            "These look like the rows that the model was fitted on, which flatter it. "
            "Audit held-out rows too."
        )


def _about_method(doc: Document) -> Iterator[str]:
    if not doc.labelled:
        yield "There are no outcomes, so AUC, xAUC, PRF, error rates and calibration are unknown."
    if not doc.has_decisions:
        yield "No decisions were audited, so the four-fifths rule was not tested."
    if column := doc.settings["weight_col"]:
        yield f"Rates and shares are weighted by {quoted(shortened(column))}."
    if doc.settings["score_direction"] == "low":
        yield "A low score means positive: “outranks” and “top half” refer to lower scores."
    if doc.now["binned"]:
        errors = [view["binning_error"] or {} for _, view in doc.stages(doc.scores_change)]
        bounds = {
            name: max(error[name] for error in errors)
            for name in errors[0]
            if all(error[name] is not None for error in errors)
        }
        listed = ", ".join(f"{term(name)} {bound:.2g}" for name, bound in bounds.items())
        yield "Scores were counted into bins." + (
            f" The error from that is at most: {listed}. The intervals include it."
            if listed
            else ""
        )
