"""The worst gap in a rate, at any threshold on the score."""

from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.stats.contrasts import Gaps


def _at_any_threshold(name: str, title: str, among: str, rate: str, needs: Needs) -> Figure:
    return Figure(
        name,
        title,
        f"The largest difference between two groups' {rate} rates, at any threshold.",
        needs,
        lambda inputs: inputs.scores.distances(among).largest(inputs.level),
        contrasts=lambda inputs: Gaps.among(inputs.known, inputs.scores.distances(among).pairs),
        binning_error=lambda inputs: inputs.scores.distances(among).pairs.largest_slack,
    )


_BOTH = Needs.SCORES | Needs.LABELS

KS_GAP = _at_any_threshold("ks_gap", "KS gap", "all", "selection", Needs.SCORES)
POSITIVES_KS_GAP = _at_any_threshold(
    "positives_ks_gap", "KS gap of positives", "positives", "true positive", _BOTH
)
NEGATIVES_KS_GAP = _at_any_threshold(
    "negatives_ks_gap", "KS gap of negatives", "negatives", "false positive", _BOTH
)
