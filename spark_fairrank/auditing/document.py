"""An audit's findings as the JSON document that docs/audit.md describes."""

from spark_fairrank.auditing.evidence import Needs
from spark_fairrank.auditing.figures import GROUP_FIGURES
from spark_fairrank.auditing.findings import Comparison, Findings, View
from spark_fairrank.core.explain import rule_text
from spark_fairrank.core.json_values import Json, jsonable


def document_of(findings: Findings) -> Json:
    now, comparison = findings.now, findings.comparison
    where_any = {
        "unlabelled_rows": findings.unlabelled_rows,
        "doubts": list(map(str, findings.doubts)),
    }
    return jsonable(
        {
            **{name: now.figures[name].value for name in ("auc", "xauc_gap", "prf_gap")},
            "rows": findings.table.rows,
            "unknown_group_rows": findings.unknown_group_rows,
            "left_out": findings.left_out,
            "binned": not findings.table.exact,
            **view_of(findings, now),
            "before": comparison and view_of(findings, comparison.before.view),
            "model": comparison and _model(findings, comparison),
            "settings": findings.settings.to_mapping(),
            **{name: value for name, value in where_any.items() if value},
        }
    )


def own_figures(view: View, position: int, of_model: bool = False) -> Json:
    listed = (f for f in GROUP_FIGURES if (Needs.MODEL in f.needs) == of_model)
    return {f.name: view[f][position] for f in listed if f.name in view.by_group}


def view_of(findings: Findings, view: View) -> Json:
    return {
        "figures": view.figures,
        "groups": [vars(group) | own_figures(view, i) for i, group in enumerate(findings.groups)],
        "xauc": view.xauc,
        "binning_error": view.binning_error,
    }


def _model(findings: Findings, comparison: Comparison) -> Json:
    model, measure, blind = comparison.model, comparison.method.cost.name, comparison.blind
    return {
        "cost": {
            "measure": measure,
            "before": comparison.before.accuracy,
            "after": comparison.after.accuracy,
            "cost": comparison.cost,
        },
        "group_blind": {
            "threshold": comparison.blind_threshold,
            **({} if measure in blind.view.figures else {measure: blind.accuracy}),
            "figures": blind.view.figures,
        },
        "groups": [
            {
                "name": findings.groups[i].name,
                "rule": rule_text(model, key, findings.settings.adverse)
                if key in model.groups
                else None,
                **own_figures(findings.now, i, of_model=True),
                **model.rule_for(key).outline(group, model.settings.sign),
            }
            for i, (key, group) in enumerate(findings.table.groups.items())
        ],
        "method": model.settings.method,
        "sha256": findings.sha256,
        "library_version": model.library_version,
        "parameters": model.stored.parameters,
        "summary": model.stored.summary,
        "absent_groups": findings.absent_groups,
    }
