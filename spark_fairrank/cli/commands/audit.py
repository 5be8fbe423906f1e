from dataclasses import fields
from typing import Any

import spark_fairrank
from spark_fairrank.auditing.gate import check_gate_names
from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.session import Session
from spark_fairrank.cli.spreadsheet import csv_text
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.settings import AuditSettings, DataSettings
from spark_fairrank.spark import storage

_REPORTS = {
    "json": lambda result: result.to_json(),
    "csv": lambda result: csv_text(result.to_pandas()),
    "html": lambda result: result.to_html(),
}


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    limits = {key: given.get(key, {}) for key in ("fail_above", "fail_below")}
    check_gate_names([name for names in limits.values() for name in names])
    chosen = _chosen_settings(given)
    inherited = {}
    if "model" in given:
        given = {**given, "model": session.locate(given["model"])}
        fitted = steps.read_model(given["model"]).settings
        inherited = {field.name: getattr(fitted, field.name) for field in fields(DataSettings)}
    else:
        steps.require(given, "group_cols")
    settings = AuditSettings.from_mapping({**inherited, **chosen})

    numbers = [settings.score_col, settings.weight_col, settings.selection_col]
    if settings.positive_label is None:
        numbers.append(settings.label_col)
    source = steps.open_source(given, session, numbers, settings.group_cols)
    steps.check_files_to_write(given, _REPORTS, session, source)
    model = spark_fairrank.load(given["model"]) if "model" in given else None
    result = spark_fairrank.audit(source.frame, model=model, **steps.as_params(chosen))

    print(result.to_text().rstrip())
    for key, render in _REPORTS.items():
        if key in given:
            storage.write_text(given[key], render(result))
            print(f"Wrote {given[key]}")
    if not any(limits.values()):
        return 0
    verdict = result.gate(**limits)
    print(verdict)
    return int(verdict.exit_status)


def _chosen_settings(given: steps.Given) -> dict[str, Any]:
    chosen = {
        field.name: given[field.name] for field in fields(AuditSettings) if field.name in given
    }
    if given.get("no_labels"):
        if "label_col" in chosen:
            raise FairRankError("--no-labels and --label-col are both set. Keep one.")
        chosen["label_col"] = None
    return chosen
