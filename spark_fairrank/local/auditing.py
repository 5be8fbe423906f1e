"""The audit without Spark."""

from typing import Any

import pandas as pd

from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.auditing.audit import Audit
from spark_fairrank.core.notices import recorded
from spark_fairrank.core.signatures import audit_arguments, takes
from spark_fairrank.fitting.frontier import refit_frontier
from spark_fairrank.local.frames import frame_of
from spark_fairrank.local.reading import count_every_row
from spark_fairrank.local.serving import ServedModel


@takes(audit_arguments())
def audit(frame: Any, *, model: ServedModel | None = None, **settings: Any) -> Audit:
    """Measure how scores, and the decisions made from them, treat each group.

    Every figure comes with a confidence interval. With a ``model``, the audit compares the
    rows before and after it, and any setting that you leave out is the model's.

    ``label_col=None`` gives only the figures that need no labels, and ``weight_col=None`` sets
    aside a model's weights. Scores are never counted into bins here.

    Parameters
    ----------
    frame : pandas or polars DataFrame, Arrow table, or dict of columns
        The rows, with their original scores. With a model, prefer rows that it was not fitted on.
    model : fitted model, default=None
        The model to compare before and after.
    {settings}

    Returns
    -------
    Audit
        The figures and notices, with a gate and a report.

    Examples
    --------
    >>> from spark_fairrank import datasets, local
    >>> loans = datasets.lending()
    >>> result = local.audit(
    ...     loans, label_col="repaid", group_cols=["group"], decision_col="approved"
    ... )
    >>> print(result.gate(fail_below={"impact_ratio": 0.8}).verdict)
    fail
    """
    rows = frame_of(frame)
    with recorded() as notices:
        request = Request.of(settings, model, rows.names)
        data = count_every_row(rows, request)
    return Audit(data, request, {"pandas": pd.__version__}, refit_frontier, notices)
