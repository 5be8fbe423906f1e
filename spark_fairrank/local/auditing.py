"""The audit on pandas."""

from typing import Any

import pandas as pd

from spark_fairrank.auditing.request import Request
from spark_fairrank.auditing.result import Audit
from spark_fairrank.local.columns import names_of
from spark_fairrank.local.reading import count_every_row


def audit(frame: pd.DataFrame, *, model: Any = None, **settings: Any) -> Audit:
    """Measure fairness exactly. The settings are those of the Spark ``audit``, in snake_case."""
    request = Request.of(settings, model, names_of(frame))
    data = count_every_row(frame, request)
    return Audit(data, request, {"pandas": pd.__version__})
