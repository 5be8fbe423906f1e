from spark_fairrank.auditing.approval import missing_approval
from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.failures import GateNotPassed
from spark_fairrank.cli.options import changes_for
from spark_fairrank.cli.session import Session
from spark_fairrank.cli.writing.sink import Sink
from spark_fairrank.methods.registry import read_model
from spark_fairrank.spark.engines import transform


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    steps.require(given, "model")
    steps.require_place(given, "output")
    paths = [session.locate(path) for path in given["model"]]
    saved = [read_model(path) for path in paths]
    if "require_audit" in given:
        audits = [session.locate(path) for path in given["require_audit"]]
        if refusal := missing_approval(dict(zip(given["model"], saved, strict=True)), audits):
            raise GateNotPassed(f"{refusal} Nothing was written.")
        paths += audits
    changes = changes_for(given, [model.settings for model in saved])
    models = [model.with_settings(**change) for model, change in zip(saved, changes, strict=True)]
    settings = [model.settings for model in models]

    keys = [name for each in settings for name in each.key_cols_read]
    source = steps.open_source(given, session, [each.score_col for each in settings], keys)
    sink = Sink(session, given, source, paths)
    frame = source.frame
    for model in models:
        frame = transform(frame, model)
    added = [name for each in settings for name in each.output_cols]
    lenient = [each.output_cols[0] for each in settings if each.handle_invalid != "error"]
    steps.write_output(sink, frame, added, may_be_null=lenient)
    return 0
