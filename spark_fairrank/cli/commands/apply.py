from dataclasses import replace

from spark_fairrank.cli.approval import approved_models
from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.options import changes_for, print_accepted
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.cli.route import open_input
from spark_fairrank.cli.session import Session
from spark_fairrank.core.model import FittedModel


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    steps.require(given, "model")
    steps.require_place(given, "output")
    saved, paths = approved_models(given["model"], given, session)
    changes = changes_for(given, [model.settings for model in saved])
    models = [model.with_settings(**change) for model, change in zip(saved, changes, strict=True)]
    settings = [model.settings for model in models]

    keys = [name for each in settings for name in each.key_cols_read]
    scores = [each.score_col for each in settings]
    backend = open_input(given, session, Needed(settings, scores, keys, copies_rows=True))
    sink, rows = steps.sink_for(given, backend, paths), backend.rows
    for model in models:
        rows = backend.transform(rows, _with_id_kinds(model) if backend.samples else model)
    added = [name for each in settings for name in each.output_cols]
    lenient = [each.output_cols[0] for each in settings if each.handle_invalid != "error"]
    steps.write_output(sink, rows, added, may_be_null=lenient)
    print_accepted(given)
    return 0


def _with_id_kinds(model: FittedModel) -> FittedModel:
    """Where a model does not say how its ids were spelt, 7.0 in a CSV file is an export's 7."""
    if model.kinds_of_ids or not model.tosses_coins:
        return model
    return replace(model, id_kinds=("number",) * len(model.settings.coin_cols))
