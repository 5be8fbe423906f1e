from spark_fairrank.analyses.alternatives.settings import AlternativesSettings
from spark_fairrank.cli.commands import reports, steps
from spark_fairrank.cli.session import Session
from spark_fairrank.core.notices import recorded
from spark_fairrank.spark.alternatives import alternatives_with


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    chosen = steps.settings_in(given, AlternativesSettings)
    settings = AlternativesSettings.of(chosen)
    numbers = [*steps.numeric_columns(settings), *settings.score_cols]
    numbers += settings.bands or ()
    keys = (*settings.group_cols, *settings.cluster_cols)
    with recorded() as notices:
        source = steps.open_source(
            given, session, [*numbers, *settings.probability_cols], keys, settings.label_col
        )
    steps.check_files_to_write(given, reports.KINDS, session, source)
    result = alternatives_with(source.frame, chosen, notices)
    return reports.finish(result, given, reports.about_input(given, source, settings.group_cols))
