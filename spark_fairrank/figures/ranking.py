"""How well the scores rank, and whom they rank ahead."""

from spark_fairrank.figures.declaration import Figure, GroupFigure
from spark_fairrank.figures.inputs import Needs

_BOTH = Needs.SCORES | Needs.LABELS

OWN_AUC = GroupFigure(
    "auc", _BOTH, lambda inputs: inputs.each(inputs.scores.ranking.own_auc), "Scores", "AUC within"
)
PRF = GroupFigure(
    "prf",
    _BOTH,
    lambda inputs: inputs.each(inputs.scores.ranking.prf),
    "Scores",
    "PRF",
)
AUC = Figure(
    "auc",
    "AUC",
    "The chance that a positive outranks a negative. 0.5 is guessing.",
    _BOTH,
    lambda inputs: inputs.each(inputs.scores.ranking.auc)[0],
    higher_is_better=True,
    binning_error=lambda inputs: inputs.scores.ranking.auc.largest_slack,
    always_listed=True,
)
XAUC_GAP = Figure.worst_of(
    "xauc_gap",
    "xAUC gap",
    "The largest lead of one group over another in ranking.",
    _BOTH,
    lambda inputs: inputs.ranking_gaps("xauc"),
    wording=(
        "a positive of {ahead} outranks a negative of {behind} {high} of the time, "
        "against {low} the other way round",
    ),
    binning_error=lambda inputs: inputs.scores.ranking.xauc_gaps.largest_slack,
    always_listed=True,
)
PRF_GAP = Figure.worst_of(
    "prf_gap",
    "PRF gap",
    "The largest difference in how high groups' positives rank.",
    _BOTH,
    lambda inputs: inputs.ranking_gaps("prf"),
    wording=("a positive of {ahead} outranks {high} of all negatives, against {low} for {behind}",),
    binning_error=lambda inputs: inputs.scores.ranking.prf_gaps.largest_slack,
    always_listed=True,
)
AUC_GAP = Figure.worst_of(
    "auc_gap",
    "AUC gap",
    "The largest difference in how well the score ranks inside each group.",
    _BOTH,
    lambda inputs: inputs.ranking_gaps("auc"),
    wording=(
        "inside {ahead}, a positive outranks {high} of the negatives, against {low} inside "
        "{behind}",
    ),
    binning_error=lambda inputs: inputs.scores.ranking.auc_gaps.largest_slack,
)
