from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.session import Session


def run(given: steps.Given, session: Session) -> int:
    steps.require(given, "model")
    settings, backend = steps.fit_settings_and_input(given, session)
    steps.check_files_to_write(given, ["model"], backend)
    model = backend.fit(given["method"], settings)
    model.to_json(given["model"])
    print(model.to_text().rstrip())
    print(f"Wrote {given['model']}")
    return 0
