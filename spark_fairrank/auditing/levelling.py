"""An audit of the groups that a model levelled: those that it pooled count as one."""

from collections import Counter
from dataclasses import replace

from spark_fairrank.auditing.findings import Findings, find
from spark_fairrank.auditing.request import Request
from spark_fairrank.core.model import GroupRecord
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.methods.pooling import pooled_name


def levelled(data: Tabulation, request: Request, findings: Findings) -> Findings | None:
    """None where no model pooled any groups."""
    if not findings.comparison:
        return None
    model = findings.comparison.model
    sharing = Counter(record.rule for record in model.groups.values())
    pooled = {key: record for key, record in model.groups.items() if sharing[record.rule] > 1}
    if not pooled:
        return None
    together = (pooled_name([*model.groups, *data.table.groups]),)
    records = {key: record for key, record in model.groups.items() if key not in pooled}
    as_one = replace(model, groups=records | {together: _joined(list(pooled.values()))})
    names = dict.fromkeys(pooled, together)
    reference = request.reference and names.get(request.reference, request.reference)
    found = find(data.renamed(names), replace(request, model=as_one, reference=reference))
    # The model keeps no deciles of the pooled group, so drift stays that of its members.
    found.now.figures["score_drift"] = findings.now.figures["score_drift"]
    return replace(found, levelled_from=model)


def _joined(records: list[GroupRecord]) -> GroupRecord:
    def total(name: str) -> float:
        return sum(getattr(record, name) for record in records)

    effective_rows = total("total") ** 2 / sum(r.total**2 / r.effective_rows for r in records)
    weights = total("positive_weight"), total("negative_weight")
    rule, rows = records[0].rule, int(total("rows"))
    return GroupRecord(rule, rows, effective_rows, *weights, (), (), total("unlabelled_weight"))
