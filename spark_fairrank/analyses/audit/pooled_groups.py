"""The audit in which the groups that a model pooled count as one: ``Audit.levelled``."""

from collections import Counter
from dataclasses import replace

from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.analyses.audit.results import Results, find
from spark_fairrank.core.model import GroupRecord
from spark_fairrank.core.rows.canonical import pooled_name
from spark_fairrank.core.rows.tabulation import Tabulation


def with_pooled_groups(data: Tabulation, request: Request, results: Results) -> Results | None:
    """Return the results with pooled groups as one, or None if no model pooled any."""
    if not results.comparison:
        return None
    model = results.comparison.model
    sharing = Counter(record.rule for record in model.groups.values())
    pooled = {key: record for key, record in model.groups.items() if sharing[record.rule] > 1}
    if not pooled:
        return None
    together = (pooled_name([*model.groups, *data.table.groups]),)
    records = {key: record for key, record in model.groups.items() if key not in pooled}
    as_one = replace(model, groups=records | {together: _joined(list(pooled.values()))})
    names = dict.fromkeys(pooled, together)
    reference = request.reference and names.get(request.reference, request.reference)
    request = replace(request, model=as_one, model_as_fitted=model, reference=reference)
    found = find(data.renamed(names), request)
    # The model keeps no deciles of the pooled group, so drift stays that of its members.
    found.now.figures["score_drift"] = results.now.figures["score_drift"]
    return found


def _joined(records: list[GroupRecord]) -> GroupRecord:
    def total(name: str) -> float:
        return sum(getattr(record, name) for record in records)

    effective_rows = total("total") ** 2 / sum(r.total**2 / r.effective_rows for r in records)
    weights = total("positive_weight"), total("negative_weight")
    rule, rows = records[0].rule, int(total("rows"))
    return GroupRecord(rule, rows, effective_rows, *weights, (), (), total("unlabelled_weight"))
