from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.options import print_accepted
from spark_fairrank.cli.session import Session
from spark_fairrank.runtime.files import write_text


def run(given: steps.Given, session: Session) -> int:
    settings, backend = steps.fit_settings_and_input(given, session)
    steps.check_files_to_write(given, ["csv"], backend)
    table = backend.frontier(given["method"], settings)
    print(table.to_string(index=False))
    if "csv" in given:
        write_text(given["csv"], steps.csv_text(table))
        print(f"Wrote {given['csv']}")
    print_accepted(given)
    return 0
