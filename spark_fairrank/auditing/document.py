"""An audit's findings as the JSON document that docs/audit.md describes."""

from collections.abc import Collection, Mapping
from typing import Any

from spark_fairrank.auditing.by_column import OWN_FIGURES, Column
from spark_fairrank.auditing.evidence import Needs
from spark_fairrank.auditing.figures import GROUP_FIGURES
from spark_fairrank.auditing.findings import Findings
from spark_fairrank.auditing.intervals import Estimate
from spark_fairrank.auditing.views import Comparison, View
from spark_fairrank.core.explain import rule_text
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.core.rows.canonical import GroupKey, group_name

_CURVES = ("roc", "calibration", "share_of_first", "map")


def document_of(findings: Findings, identified: bool = True) -> Json:
    """``identified`` adds the settings, and which model it was."""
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
            "before": findings.before and view_of(findings, findings.before),
            "model": findings.model
            and (_effects(findings, comparison) if comparison else {})
            | _model(findings, identified),
            **({"settings": findings.settings.to_mapping()} if identified else {}),
            **{name: value for name, value in where_any.items() if value},
        }
    )


def segment_document(key: GroupKey, findings: Findings | None) -> Json:
    """As an audit's own, less its curves and what all segments share."""
    found: Json = document_of(findings, identified=False) if findings else {"rows": 0}
    for view in filter(None, (found, found.get("before"), found.get("model"))):
        view["groups"] = [_without(group, _CURVES) for group in view.get("groups", ())]
    return {"key": list(key), "name": group_name(key), **found}


def _without(entries: Json, names: Collection[str]) -> Json:
    return {name: value for name, value in entries.items() if name not in names}


def column_document(column: Column) -> Json:
    figures = [f for f in OWN_FIGURES if column.view.evidence.has(f.needs)]
    groups = [
        vars(group) | {figure.name: column.view.by_group[figure.name][i] for figure in figures}
        for i, group in enumerate(column.groups)
    ]
    return {"groups": groups, "unknown_group_rows": column.unknown_group_rows}


def rows_of(findings: Findings) -> list[Json]:
    """A flat row for each group."""
    return [
        {"group": group.name}
        | flattened(_without(vars(group) | own_figures(findings.now, i), ("name", "key", *_CURVES)))
        for i, group in enumerate(findings.groups)
    ]


def flattened(values: Mapping[str, Any], prefix: str = "") -> Json:
    """An interval's ends become ``*_low`` and ``*_high``."""
    row: Json = {}
    for name, v in values.items():
        ends = {"": v.value, "_low": v.low, "_high": v.high} if isinstance(v, Estimate) else {"": v}
        row |= {f"{prefix}{name}{end}": value for end, value in ends.items()}
    return jsonable(row)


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


def _effects(findings: Findings, comparison: Comparison) -> Json:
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
    }


def _model(findings: Findings, identified: bool) -> Json:
    model = findings.model
    if not (model and identified):
        return {"absent_groups": findings.absent_groups}
    return {
        "method": model.settings.method,
        "sha256": findings.sha256,
        "library_version": model.library_version,
        "parameters": model.stored.parameters,
        "summary": model.whole_summary,
        "absent_groups": findings.absent_groups,
    }
