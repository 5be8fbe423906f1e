from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.checks.terms import Terms
from spark_fairrank.cli.commands import reports, steps
from spark_fairrank.cli.reading.controls import typed_controls
from spark_fairrank.cli.session import Session
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.notices import recorded
from spark_fairrank.core.rows.columns import has_column
from spark_fairrank.figures import DISPARITY_FIGURES
from spark_fairrank.spark.disparity import disparity_with


def run(given: steps.Given, session: Session) -> int:
    steps.require_place(given, "input")
    settings = DisparitySettings.of(steps.settings_in(given, DisparitySettings))
    terms = reports.gate_terms(given)
    if reports.has_limits(given):
        limited, by_probabilities = (
            {*terms["fail_above"], *terms["fail_below"]},
            not settings.group_cols,
        )
        settings.check_limited(limited, bool(settings.reference_group), by_probabilities)
        Terms.of(settings, DISPARITY_FIGURES, **terms)
    categories = given.get("category_cols", [])
    for name in categories:
        if not has_column(name, settings.control_cols):
            raise FairRankError(
                f"--category-cols has {name!r}, and --control-cols does not. Add it there."
            )

    numbers = [settings.outcome_col, settings.score_col, settings.decision_col, settings.weight_col]
    numbers += [settings.count_col, *settings.probability_cols]
    keys = (*settings.group_cols, *settings.cluster_cols)
    with recorded() as notices:
        source = steps.open_source(given, session, numbers, keys, others=settings.control_cols)
    steps.check_files_to_write(given, reports.KINDS, session, source)
    rows = typed_controls(source, settings.control_cols, categories, given.get("decimal"))
    result = disparity_with(rows, settings, notices)
    return reports.finish(result, given, lambda: result.gate(**terms))
