from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.session import Session


def run(given: steps.Given, session: Session) -> int:
    steps.require(given, "model")
    estimator, source = steps.estimator_and_input(given, session)
    steps.check_files_to_write(given, ["model"], session, source)
    model = estimator.fit(source.frame)
    model.to_json(given["model"])
    print(model.to_text().rstrip())
    print(f"Wrote {given['model']}")
    return 0
