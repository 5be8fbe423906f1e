"""The audit on pandas."""

from typing import Any

import pandas as pd

from spark_fairrank.auditing.findings import find
from spark_fairrank.auditing.request import Request
from spark_fairrank.auditing.result import Audit
from spark_fairrank.core.rows.tabulation import Tabulation, sum_selection, tabulate
from spark_fairrank.local.columns import names_of
from spark_fairrank.local.reading import read_rows


def audit(frame: pd.DataFrame, *, model: Any = None, **settings: Any) -> Audit:
    """Measure fairness exactly. The settings are those of the Spark ``audit``, in snake_case."""
    request = Request.of(settings, model, names_of(frame))
    rows = read_rows(frame, request.settings)
    cells, screened, d = rows.cells, rows.screened, rows.selection
    selection = None
    if d is not None:
        w = 1.0 if cells.weight is None else cells.weight
        selection = sum_selection(screened, cells.stratum, [w * d, w * w * d, w * w * d * d])
    data = Tabulation(tabulate(cells, screened), screened.left_out, selection=selection)
    return Audit(find(data, request), {"pandas": pd.__version__})
