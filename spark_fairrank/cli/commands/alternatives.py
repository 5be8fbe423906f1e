from spark_fairrank.analyses.alternatives.gating import terms_of
from spark_fairrank.analyses.alternatives.settings import AlternativesSettings
from spark_fairrank.cli.commands import reports, steps
from spark_fairrank.cli.session import Session
from spark_fairrank.core.notices import recorded
from spark_fairrank.spark.alternatives import alternatives_with


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    chosen = steps.settings_in(given, AlternativesSettings)
    terms = reports.gate_terms(given) | {"min_group_share": given.get("min_group_share")}
    settings = AlternativesSettings.of(chosen)
    if reports.has_limits(given):
        terms_of(settings, **terms)
    numbers = [*steps.numeric_columns(settings), *settings.score_cols]
    numbers += settings.bands or ()
    keys = (*settings.group_cols, *settings.cluster_cols)
    with recorded() as notices:
        source = steps.open_source(
            given, session, [*numbers, *settings.probability_cols], keys, settings.label_col
        )
    steps.check_files_to_write(given, reports.KINDS, session, source)
    result = alternatives_with(source.frame, chosen, notices)
    facts = reports.about_input(given, source, settings.group_cols)
    return reports.finish(result, given, facts, lambda: result.gate(**terms))
