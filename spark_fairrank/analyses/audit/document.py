"""Writes an audit's results as the JSON document that docs/audit.md describes."""

from collections.abc import Collection
from dataclasses import replace

from spark_fairrank.analyses.audit.by_column import Column
from spark_fairrank.analyses.audit.results import Results
from spark_fairrank.analyses.audit.scenarios import Comparison, Scenario
from spark_fairrank.checks.queries import ndcg_queries
from spark_fairrank.core.explain import rule_text
from spark_fairrank.core.json_values import Json
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.figures import GROUP_FIGURES
from spark_fairrank.figures.inputs import Needs

CURVES = ("roc", "calibration", "share_of_first", "map")


def document_of(results: Results, whole: bool = True) -> Json:
    """Describe the results. Only the ``whole`` has curves, settings, and which model it is of."""
    now, comparison, left_out = results.now, results.comparison, () if whole else CURVES
    where_any = {
        "unlabelled_rows": results.unlabelled_rows,
        "unscored_rows": results.unscored_rows,
        "ndcg_queries": ndcg_queries(now.inputs),
        "doubts": [doubt.text for doubt in results.review.doubts],
        "hidden_groups": results.hidden,
        "small_groups": now.small.names and now.small._asdict(),
    }
    return {
        **{name: now.figures[name].value for name in ("auc", "xauc_gap", "prf_gap")},
        "rows": results.rows,
        "unknown_group_rows": results.unknown_group_rows,
        "left_out": results.left_out,
        "binned": not (results.evidence.table or results.table).exact,
        **scenario_document(results, now, left_out),
        "before": results.before and scenario_document(results, results.before, left_out),
        "model": results.model
        and (_effects(results, comparison, left_out) if comparison else {})
        | _model(results, whole),
        **({"settings": results.settings.to_mapping()} if whole else {}),
        **{name: value for name, value in where_any.items() if value},
    }


def segment_document(key: GroupKey, results: Results | None) -> Json:
    """Describe one segment, without its curves and without what all segments share."""
    # What came from reading the rows is the same in every segment.
    results = results and replace(results, earlier=())
    found: Json = document_of(results, whole=False) if results else {"rows": 0}
    for scenario in filter(None, (found, found.get("model"))):
        scenario.setdefault("groups", [])
    own = results.review.notices(of_method=False) if results else []
    found["notices"] = [notice.to_dict() for notice in own]
    return {"key": list(key), "name": group_name(key), **found}


def without(entries: Json, names: Collection[str]) -> Json:
    return {name: value for name, value in entries.items() if name not in names}


def column_groups(column: Column) -> list[Json]:
    return [
        vars(group) | figures | _marks(small=group.name in column.small, hidden_rows=left_out)
        for group, figures, left_out in zip(
            column.groups, column.figures, column.left_out, strict=True
        )
    ]


def column_document(column: Column) -> Json:
    found = {"groups": column_groups(column), "unknown_group_rows": column.unknown_group_rows}
    return found | _marks(hidden_groups=column.hidden)


def group_documents(results: Results, scenario: Scenario, left_out: Collection[str]) -> list[Json]:
    small = set(scenario.small.names)
    return [
        vars(group) | own_figures(scenario, at, left_out) | _marks(small=group.name in small)
        for at, group in enumerate(results.groups)
    ]


def _marks(**marks: object) -> Json:
    return {name: value for name, value in marks.items() if value}


def own_figures(
    scenario: Scenario, position: int, left_out: Collection[str], of_model: bool = False
) -> Json:
    listed = (
        f for f in GROUP_FIGURES if (Needs.MODEL in f.needs) == of_model and f.name not in left_out
    )
    return {f.name: scenario[f][position] for f in listed if f.name in scenario.by_group}


def scenario_document(results: Results, scenario: Scenario, left_out: Collection[str] = ()) -> Json:
    return {
        "figures": scenario.figures,
        "groups": group_documents(results, scenario, left_out),
        "median_score": scenario.median_score,
        "xauc": scenario.xauc,
        "binning_error": scenario.binning_error,
    }


def _effects(results: Results, comparison: Comparison, left_out: Collection[str]) -> Json:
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
                if key in model.rule_of
                else None,
                **own_figures(results.now, i, left_out, of_model=True),
                **without(model.rule_for(key).outline(group, model.settings.sign), left_out),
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
        "summary": None if _tells_too_much(model, results) else model.whole_summary,
        "absent_groups": results.absent_groups,
    }


def _tells_too_much(model: FittedModel, results: Results) -> bool:
    """A summary may have the rates of a group that is hidden here or, if old, of a tiny one."""
    hidden = {g.key for part in (results, *results.segments.values()) if part for g in part.hidden}
    return any(
        key in hidden or record.rows < results.settings.min_group_rows
        for part in (model, *model.segments.values())
        for key, record in part.groups.items()
    )
