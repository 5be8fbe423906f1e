import io
import sys

from spark_fairrank.cli.options import Given, changes_for, require
from spark_fairrank.cli.session import Session
from spark_fairrank.dialects.registry import to_sql
from spark_fairrank.methods.registry import read_model


def run(given: Given, session: Session) -> int:
    require(given, "model")
    model = read_model(session.locate(given["model"]))
    model = model.with_settings(**changes_for(given, [model.settings])[0])
    query = to_sql(model, given.get("table", "scores"), None, given.get("dialect", "spark"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that is escaped for a narrow terminal would match no row.
        sys.stdout.reconfigure(encoding="utf-8")
    print(query)
    return 0
