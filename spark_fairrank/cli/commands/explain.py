from spark_fairrank.cli import values
from spark_fairrank.cli.options import Given, require
from spark_fairrank.cli.session import Session
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.explain import explain_model, explain_row
from spark_fairrank.methods.registry import read_model


def run(given: Given, session: Session) -> int:
    require(given, "model")
    model = read_model(session.locate(given["model"]))
    about_a_row = {"score", "group", "id", "segment"} & given.keys()
    needed = {"score"} if model.settings.ignores_groups else {"score", "group"}
    if about_a_row and not needed <= about_a_row:
        raise FairRankError("To explain one row, give both --score and --group.")
    if not about_a_row:
        print(explain_model(model).rstrip())
        return 0
    keys = {
        key: values.row_key(f"--{key}", given[key], len(getattr(model.settings, f"{key}_cols")))
        for key in about_a_row - {"score"}
    }
    print(explain_row(model, given["score"], *map(keys.get, ("group", "id", "segment"))).rstrip())
    return 0
