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
    """Measure fairness exactly. The settings are those of the Spark ``audit``, in snake_case."""
    rows = frame_of(frame)
    with recorded() as notices:
        request = Request.of(settings, model, rows.names)
        data = count_every_row(rows, request)
    return Audit(data, request, {"pandas": pd.__version__}, refit_frontier, notices)
