from spark_fairrank.cli.approval import approved_models
from spark_fairrank.cli.options import Given, print_accepted, require
from spark_fairrank.cli.session import Session
from spark_fairrank.core import model_file
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.runtime.files import write_text
from spark_fairrank.runtime.paths import small_file_place


def run(given: Given, session: Session) -> int:
    require(given, "model", "output")
    target = given["output"]
    [model], [_, *audits] = approved_models([given["model"]], given, session)
    for path in (*audits, *filter(None, [given.get("config")])):
        if small_file_place(path) == small_file_place(target):
            raise FairRankError(f"--output is {path}, which this run reads. Choose another.")
    write_text(session.reach(target), model_file.dumps(model))
    print(f"Wrote {target}")
    print_accepted(given)
    return 0
