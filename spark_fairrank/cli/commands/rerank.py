from dataclasses import fields

from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.options import print_accepted
from spark_fairrank.cli.session import Session
from spark_fairrank.cli.writing.sink import Sink
from spark_fairrank.methods.rerank.settings import RerankSettings
from spark_fairrank.spark.reranker import rerank


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    steps.require_place(given, "output")
    names = [field.name for field in fields(RerankSettings)]
    settings = RerankSettings(**{name: given[name] for name in names if name in given})
    keys = (*settings.group_cols, *settings.query_cols, *settings.id_cols)
    source = steps.open_source(given, session, [settings.score_col], keys, copies_rows=True)
    sink = Sink(session, given, source, [])
    added = [settings.output_col]
    lenient = [] if settings.handle_invalid == "error" else added
    steps.write_output(sink, rerank(source.frame, settings), added, may_be_null=lenient)
    print_accepted(given)
    return 0
