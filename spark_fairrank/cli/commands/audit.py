from dataclasses import fields
from typing import Any

from spark_fairrank.auditing.analysis.request import audit_settings
from spark_fairrank.auditing.gate.judging import Terms
from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.commands.steps import csv_text
from spark_fairrank.cli.options import flag_of
from spark_fairrank.cli.session import Session
from spark_fairrank.cli.values import row_key
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.notices import recorded
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.local.model import Model
from spark_fairrank.methods.registry import read_model
from spark_fairrank.runtime.files import write_text
from spark_fairrank.spark.audit import audit_with

_SWITCHES = {"no_labels": "label_col", "no_weights": "weight_col", "no_queries": "query_cols"}
_REPORTS = {
    "json": lambda result, gate: result.to_json(gate=gate),
    "csv": lambda result, gate: csv_text(result.to_pandas()),
    "html": lambda result, gate: result.to_html(gate=gate),
}


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    limits = {key: given.get(key, {}) for key in ("fail_above", "fail_below")}
    terms = {"segments": given.get("gate_segments", "each")}
    terms |= limits | {"min_group_share": given.get("min_group_share")}
    if given.get("gate_levelled"):
        steps.require(given, "model")
    chosen = _chosen_settings(given)
    fitted = None
    if "model" in given:
        given = {**given, "model": session.locate(given["model"])}
        fitted = read_model(given["model"])
    else:
        steps.require(given, "group_cols")
    settings = audit_settings(chosen, fitted)
    Terms(bool(settings.segment_cols), **terms)
    if not any(limits.values()) and (idle := given.keys() & {"gate_segments", "min_group_share"}):
        raise FairRankError(
            f"{flag_of(min(idle))} needs a limit. Set --fail-above or --fail-below."
        )
    if typed := chosen.get("reference_group"):
        chosen["reference_group"] = row_key("--reference-group", typed, len(settings.group_cols))

    numbers = [*steps.numeric_columns(settings), settings.selection_col, settings.count_col]
    keys = (*settings.group_cols, *settings.cluster_cols, *settings.queries, *settings.segment_cols)
    with recorded() as notices:
        source = steps.open_source(given, session, numbers, keys, settings.label_col)
    steps.check_files_to_write(given, _REPORTS, session, source)
    result = audit_with(source.frame, chosen, fitted and Model(fitted), read_notices=notices)

    print(result.to_text().rstrip())
    gate = None
    try:
        if any(limits.values()):
            gate = (result.levelled if given.get("gate_levelled") else result).gate(**terms)
    finally:
        # The reports show which figures there are, should a limit name one that is lacking.
        for key, render in _REPORTS.items():
            if key in given:
                write_text(given[key], render(result, gate))
                print(f"Wrote {given[key]}")
    if gate is None:
        return 0
    print(gate)
    return int(gate.exit_status)


def _chosen_settings(given: steps.Given) -> dict[str, Any]:
    chosen = {
        field.name: given[field.name] for field in fields(AuditSettings) if field.name in given
    }
    for switch, key in _SWITCHES.items():
        if given.get(switch):
            if key in chosen:
                raise FairRankError(f"{flag_of(switch)} and {flag_of(key)} are both set. Keep one.")
            chosen[key] = () if key == "query_cols" else None
    return chosen
