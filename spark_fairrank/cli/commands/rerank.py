from dataclasses import fields

from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.options import print_accepted
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.cli.route import open_input
from spark_fairrank.cli.session import Session
from spark_fairrank.methods.rerank.settings import RerankSettings


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    steps.require_place(given, "output")
    names = [field.name for field in fields(RerankSettings)]
    settings = RerankSettings(**{name: given[name] for name in names if name in given})
    keys = (*settings.group_cols, *settings.query_cols, *settings.id_cols)
    needs = Needed([settings], [settings.score_col], keys, copies_rows=True)
    backend = open_input(given, session, needs)
    sink = steps.sink_for(given, backend)
    added = [settings.output_col]
    lenient = [] if settings.handle_invalid == "error" else added
    steps.write_output(sink, backend.rerank(settings), added, may_be_null=lenient)
    print_accepted(given)
    return 0
