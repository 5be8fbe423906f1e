"""Writes an audit's results as the JSON document that docs/audit.md describes."""

from collections.abc import Collection
from dataclasses import replace

from spark_fairrank.analyses.audit.by_column import OWN_FIGURES, Column
from spark_fairrank.analyses.audit.results import Results
from spark_fairrank.analyses.audit.scenarios import Comparison, Scenario
from spark_fairrank.checks.queries import ndcg_queries
from spark_fairrank.core.explain import rule_text
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.figures import GROUP_FIGURES
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.report.tables import flattened

_CURVES = ("roc", "calibration", "share_of_first", "map")
_NOT_IN_A_ROW = ("name", "key", "worst_band", *_CURVES)


def document_of(results: Results, identified: bool = True) -> Json:
    """Describe the results. ``identified`` adds the settings, and which model was audited."""
    now, comparison = results.now, results.comparison
    where_any = {
        "unlabelled_rows": results.unlabelled_rows,
        "unscored_rows": results.unscored_rows,
        "ndcg_queries": ndcg_queries(now.inputs),
        "doubts": [doubt.text for doubt in results.review.doubts],
    }
    return jsonable(
        {
            **{name: now.figures[name].value for name in ("auc", "xauc_gap", "prf_gap")},
            "rows": results.rows,
            "unknown_group_rows": results.unknown_group_rows,
            "left_out": results.left_out,
            "binned": not results.table.exact,
            **scenario_document(results, now),
            "before": results.before and scenario_document(results, results.before),
            "model": results.model
            and (_effects(results, comparison) if comparison else {}) | _model(results, identified),
            **({"settings": results.settings.to_mapping()} if identified else {}),
            **{name: value for name, value in where_any.items() if value},
        }
    )


def segment_document(key: GroupKey, results: Results | None) -> Json:
    """Describe one segment, without its curves and without what all segments share."""
    # What came from reading the rows is the same in every segment.
    results = results and replace(results, earlier=())
    found: Json = document_of(results, identified=False) if results else {"rows": 0}
    for scenario in filter(None, (found, found.get("before"), found.get("model"))):
        scenario["groups"] = [_without(group, _CURVES) for group in scenario.get("groups", ())]
    own = results.review.notices(of_method=False) if results else []
    found["notices"] = [notice.to_dict() for notice in own]
    return {"key": list(key), "name": group_name(key), **found}


def _without(entries: Json, names: Collection[str]) -> Json:
    return {name: value for name, value in entries.items() if name not in names}


def column_document(column: Column) -> Json:
    figures = [f for f in OWN_FIGURES if column.scenario.inputs.has(f.needs)]
    groups = [
        vars(group) | {figure.name: column.scenario.by_group[figure.name][i] for figure in figures}
        for i, group in enumerate(column.groups)
    ]
    return {"groups": groups, "unknown_group_rows": column.unknown_group_rows}


def rows_of(results: Results) -> list[Json]:
    """Return a flat row for each group."""
    return [
        {"group": group.name}
        | flattened(_without(vars(group) | own_figures(results.now, i), _NOT_IN_A_ROW))
        for i, group in enumerate(results.groups)
    ]


def own_figures(scenario: Scenario, position: int, of_model: bool = False) -> Json:
    listed = (f for f in GROUP_FIGURES if (Needs.MODEL in f.needs) == of_model)
    return {f.name: scenario[f][position] for f in listed if f.name in scenario.by_group}


def scenario_document(results: Results, scenario: Scenario) -> Json:
    return {
        "figures": scenario.figures,
        "groups": [
            vars(group) | own_figures(scenario, i) for i, group in enumerate(results.groups)
        ],
        "xauc": scenario.xauc,
        "binning_error": scenario.binning_error,
    }


def _effects(results: Results, comparison: Comparison) -> Json:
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
            **({} if measure in blind.scenario.figures else {measure: blind.accuracy}),
            "figures": blind.scenario.figures,
        },
        "groups": [
            {
                "name": results.groups[i].name,
                "rule": rule_text(model, key, results.settings.adverse)
                if key in model.groups
                else None,
                **own_figures(results.now, i, of_model=True),
                **model.rule_for(key).outline(group, model.settings.sign),
            }
            for i, (key, group) in enumerate(results.table.groups.items())
        ],
    }


def _model(results: Results, identified: bool) -> Json:
    model = results.model
    if not (model and identified):
        return {"absent_groups": results.absent_groups}
    return {
        "method": model.settings.method,
        "sha256": results.sha256,
        "library_version": model.library_version,
        "parameters": model.stored.parameters,
        "summary": model.whole_summary,
        "absent_groups": results.absent_groups,
    }
