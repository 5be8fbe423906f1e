from spark_fairrank.cli import values
from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.session import Session
from spark_fairrank.core.errors import FairRankError


def run(given: steps.Given, session: Session) -> int:
    steps.require(given, "model")
    about_a_row = {"score", "group", "id"} & given.keys()
    if about_a_row and not {"score", "group"} <= about_a_row:
        raise FairRankError("To explain one row, give both --score and --group.")
    model = steps.read_model(session.locate(given["model"]))
    row = {"score": float(given["score"])} if about_a_row else {}
    keys = {
        key: values.row_key(f"--{key}", given[key], len(columns))
        for key, columns in (("group", model.settings.group_cols), ("id", model.settings.id_cols))
        if key in given
    }
    print(model.explain(**row, **keys).rstrip())
    return 0
