"""What a reader must know before relying on the finding."""

from collections.abc import Iterator

from spark_fairrank.auditing.analysis.scenarios import Comparison
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.figures.ranking import AUC
from spark_fairrank.auditing.output.report.subject import Subject
from spark_fairrank.auditing.words import percent, quoted, shortened, some_of, visible
from spark_fairrank.core.errors import count_of

# With fewer rows, the interval of a rate near one half is wider than 0.1 either way.
_FEW_ROWS = 100


def caveats(audit: Subject) -> list[str]:
    about_model = _about_model(audit, audit.comparison) if audit.comparison else ()
    doubts = (visible(str(doubt)) for doubt in audit.results.doubts)
    return [
        *doubts,
        *_about_rows(audit),
        *_about_groups(audit),
        *about_model,
        *_about_method(audit),
    ]


def _about_rows(audit: Subject) -> Iterator[str]:
    if unknown := audit.results.unknown_group_rows:
        share = percent(unknown / audit.results.table.rows)
        yield (
            f"No group is known for {count_of(unknown)} ({share}): "
            "counted in the totals and the tables, but in no gap or ratio."
        )
    if unlabelled := audit.results.unlabelled_rows:
        yield (
            f"No outcome is known for {count_of(unlabelled)}: counted in selection rates, ratios "
            "and drift, but in no figure that needs one."
        )
    for fault, rows in audit.results.left_out.items():
        what = "decision" if fault == "selection" else fault
        yield f"Left out of every figure: {count_of(rows)} with an invalid {what}."


def _about_groups(audit: Subject) -> Iterator[str]:
    tiny = [audit.label(i) for i in audit.compared if audit.groups[i].rows < _FEW_ROWS]
    if tiny:
        yield (
            f"Fewer than {_FEW_ROWS} rows in {some_of(tiny)}. Small groups have wide intervals, "
            "and can set the largest gap by chance."
        )
    one_sided = [audit.label(i) for i in audit.compared if audit.groups[i].positive_rate in (0, 1)]
    if one_sided:
        yield (
            f"Only one outcome occurs in {some_of(one_sided)}. Figures that need the other are "
            "undefined there, so a gap may be larger than shown."
        )


def _about_model(audit: Subject, comparison: Comparison) -> Iterator[str]:
    model = comparison.model
    unseen = [audit.label(i) for i in audit.compared if audit.groups[i].key not in model.groups]
    if unseen:
        kept = model.for_unseen_groups
        yield f"The model has not seen {some_of(unseen)}, audited here with {kept}."
    if absent := audit.results.absent_groups:
        names = some_of([shortened(name) for name in absent])
        yield f"The model also has a rule for {names}, with no rows here."
    yield from comparison.method.summary_text(model.settings, model.summary).caveats
    if audit.results.model_as_fitted:
        yield "The groups that the model pooled count as one here, which hides gaps among them."
    same_size = audit.results.table.rows == model.basis.rows
    if same_size and audit.now.figures["score_drift"].value < 1e-3:
        yield (
            "These look like the rows that the model was fitted on, which flatter it. "
            "Audit held-out rows too."
        )


def _about_method(audit: Subject) -> Iterator[str]:
    if not audit.labelled:
        yield "There are no outcomes, so AUC, xAUC, PRF, error rates and calibration are unknown."
    if not audit.scored:
        yield "There are no scores, so the decisions are audited alone."
    if queries := [shortened(name) for name in audit.settings.queries]:
        yield (
            f"AUC, xAUC, PRF and exposure compare only rows that share {some_of(queries)}, and are "
            "exact. The top half, ROC curves and calibration are of all rows together."
        )
    if columns := [shortened(name) for name in audit.settings.key_cols[1]]:
        yield f"Intervals take the rows that share {some_of(columns)} as one draw."
    if not audit.has_decisions:
        yield "No decisions were audited, so the four-fifths rule was not tested."
    if column := audit.settings.weight_col:
        yield f"Rates and shares are weighted by {quoted(shortened(column))}."
    if audit.settings.score_direction == "low":
        yield "A low score means positive: “outranks” and “top half” refer to lower scores."
    if not audit.results.table.exact:
        errors = [scenario.binning_error or {} for _, scenario in audit.stages(AUC)]
        bounds = {FIGURES[name].term: max(error[name] for error in errors) for name in errors[0]}
        listed = ", ".join(f"{term} {most:.2g}" for term, most in bounds.items() if most > 0)
        bound = f" The error from that is at most: {listed}. The intervals include it."
        yield f"Scores were counted into bins.{bound if listed else ''}"
