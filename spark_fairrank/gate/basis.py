"""The line that says what a pass is of."""

import numpy as np

from spark_fairrank.checks.terms import Terms
from spark_fairrank.core.errors import listing
from spark_fairrank.evidence.study import Study
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.figures.means import ADJUSTED_GAP
from spark_fairrank.figures.words import percent


def basis_line(study: Study, terms: Terms) -> str:
    """Name the dates, the weights, the independent unit and the favourable decision."""
    settings = study.settings
    weights = list(filter(None, (settings.weight_col, settings.query_weight_col)))
    unit = f"each row that {settings.count_col!r} counts" if settings.count_col else "each row"
    if columns := settings.key_cols[1]:
        unit = f"each {' and '.join(map(repr, columns))}"
    parts = (
        _dates(study, terms),
        f"weighted by {listing(weights)}" if weights else "unweighted",
        f"{unit} is taken as independent",
        _favourable(study),
        _compared(study, terms),
    )
    return "; ".join(filter(None, parts))


def _compared(study: Study, terms: Terms) -> str:
    """Name the group of which the adjusted gap leaves out most."""
    rows, limited = study.overall.shown, [bound.figure for bound in terms.bounds]
    if not (rows and (likeness := rows.likeness()) and ADJUSTED_GAP in limited):
        return ""
    unlike = np.where(rows.inputs.known, likeness.unlike_shares, 0)
    worst = int(unlike.round(9).argmax())
    text = f"{percent(unlike[worst])} of {rows.names[worst]!r} have no like rows"
    return f"{text}, and were not compared" if unlike[worst] >= 0.001 else ""


def _dates(study: Study, terms: Terms) -> str:
    labelled = any(Needs.LABELS in bound.figure.needs for bound in terms.bounds)
    timeline = study.timeline(labelled)
    if not (timeline and timeline.texts):
        return "rows with no dates"
    span = " to ".join(dict.fromkeys([timeline.texts[0], timeline.texts[-1]]))
    return f"{'labelled rows' if labelled else 'rows'} dated {span}"


def _favourable(study: Study) -> str:
    settings, applied = study.settings, study.scored and study.scored.applied
    end = "low" if study.overall.settings.sign < 0 else "high"
    if not settings.of_decisions:
        if settings.adverse is None:
            return "a gap either way counts"
        what = "a higher outcome"
    elif applied and applied.model and applied.model.fallback.decides:
        what = "being selected by the model"
    elif settings.decision_col:
        given = settings.positive_decision or ()
        values = " or ".join(map(repr, given if isinstance(given, tuple) else [given]))
        unnamed = "1"
        if label := settings.positive_label:
            is_one = isinstance(label, str) and "," not in label
            unnamed = f"1 or {label!r}" if is_one else "1 or a positive class"
        what = f"{values or unnamed} in {settings.decision_col!r}"
    elif settings.probability_col:
        what = f"a high {settings.probability_col!r}"
    elif settings.top_k:
        what = f"a place in the first {settings.top_k:,}"
    elif settings.threshold is not None:
        what = f"a score of at {'least' if end == 'high' else 'most'} {settings.threshold:g}"
    else:
        what = "an early place" if settings.rank_col else f"a {end} score"
    return f"{what} is {'unfavourable' if settings.adverse else 'favourable'}"
