"""A decision's rates as an audit counts them, so that both give one interval and one verdict."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.analyses.audit.scenarios import inputs_of
from spark_fairrank.analyses.disparity.grouping import SUM_TOLERANCE, Grouping
from spark_fairrank.core.errors import READ_DIFFERENTLY, FairRankError
from spark_fairrank.core.notices import recorded
from spark_fairrank.core.rows.canonical import GroupKey, parse_number
from spark_fairrank.core.rows.coding import code_of
from spark_fairrank.core.rows.tabulation import Cells, Tabulation, tabulate
from spark_fairrank.core.scores.table import Bools, Floats
from spark_fairrank.evidence.joining import regrouped
from spark_fairrank.figures.inputs import FigureInputs


def as_audited(
    count: Callable[[Request], Tabulation], grouping: Grouping, outcomes: Floats, known: Bools
) -> FigureInputs:
    """Return the audit's inputs, with the groups in the disparity's order. Unknown rows are last.

    ``count`` reads the rows again. ``outcomes`` has the weight that a threshold selects in each
    stratum.
    """
    settings, screened = grouping.settings, grouping.screened
    if settings.probability_cols:
        # Each probability is 0 or 1, so together they name the group.
        named = {"group_cols": settings.probability_cols, "group_probability_cols": None}
        settings = replace(settings, reference_group=None, **named)  # type: ignore[arg-type]
    request = Request(settings, None)
    if settings.weighted or settings.clustered or grouping.probabilities:
        # The first pass has said all that there is to say of these rows.
        with recorded(silent=True):
            data = count(request)
    else:
        rows = screened.rows.astype(float)
        selected = rows * screened.selected if settings.decision_col else outcomes.round()
        cells = Cells(np.arange(len(rows)), np.zeros(len(rows)), rows, squares=rows)
        data = tabulate(cells, screened, decided=np.array([selected] * 3))
    place = {group.key: index for index, group in enumerate(grouping.groups)}
    targets = [
        _by_probabilities(key, grouping) if grouping.probabilities else place.get(key, len(place))
        for key in data.table.groups
    ]
    if set(targets) != set(range(len(known))):
        raise FairRankError(READ_DIFFERENTLY)
    inputs = replace(inputs_of(data, request), reference=targets.index(grouping.reference))
    if targets == list(range(len(known))):
        return inputs.comparing(known)
    return regrouped(inputs, targets, known)


def _by_probabilities(key: GroupKey, grouping: Grouping) -> int:
    shares = np.array([parse_number(code_of(text)) for text in key] or [np.nan])
    if not ((shares >= 0).all() and shares.sum() <= 1 + SUM_TOLERANCE):
        return len(grouping.groups)
    return grouping.probabilities.index(int(np.append(shares, 1 - shares.sum()).argmax()))
