"""Who gets the first places of a query, and how good the order is."""

from spark_fairrank.figures.declaration import Figure, GroupFigure
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.stats import in_queries

EXPOSURE = GroupFigure(
    "exposure",
    Needs.QUERIES,
    lambda inputs: inputs.scores.exposure.by_group(inputs.level),
    "Scores",
    "Exposure",
)
FIRST_PLACES = GroupFigure(
    "share_of_first",
    Needs.QUERIES,
    lambda inputs: list(in_queries.shares_of_first_places(inputs.scores.query_counts)),
)
EXPOSURE_RATIO = Figure(
    "exposure_ratio",
    "Exposure ratio",
    "The lowest exposure of a group over the highest, each against a random order.",
    Needs.QUERIES,
    lambda inputs: inputs.scores.exposure.lowest_ratio(inputs.scores.known, inputs.level),
    higher_is_better=True,
    contrasts=lambda inputs: inputs.scores.exposure.shortfalls(inputs.known),
    wording=(
        "{ahead} gets {high} of the exposure that a random order would give it, against "
        "{low} for {behind}",
    ),
)
NDCG = Figure(
    "ndcg",
    "nDCG",
    "How near a query's positives are to its first places. 1 is the best order.",
    Needs.QUERIES | Needs.LABELS,
    lambda inputs: inputs.each(in_queries.ndcg(inputs.scores.query_counts))[0],
    higher_is_better=True,
)
