"""Who gets the first places of a query, and how good the order is."""

from spark_fairrank.auditing import in_queries
from spark_fairrank.auditing.evidence import Needs
from spark_fairrank.auditing.figures.declaration import Figure, GroupFigure

EXPOSURE = GroupFigure(
    "exposure",
    Needs.QUERIES,
    lambda e: e.scores.exposure.by_group(e.level),
    "Scores",
    "Exposure",
    contrast="{ahead} gets {high} of the exposure that a random order would give it, against "
    "{low} for {behind}",
)
FIRST_PLACES = GroupFigure(
    "share_of_first",
    Needs.QUERIES,
    lambda e: list(in_queries.shares_of_first_places(e.scores.tally)),
)
EXPOSURE_RATIO = Figure(
    "exposure_ratio",
    "Exposure ratio",
    "The lowest exposure of a group over the highest, each against a random order.",
    Needs.QUERIES,
    lambda e: e.scores.exposure.lowest_ratio(e.scores.known, e.level),
    higher_is_better=True,
    between=(EXPOSURE,),
)
NDCG = Figure(
    "ndcg",
    "nDCG",
    "How near a query's positives are to its first places. 1 is the best order.",
    Needs.QUERIES | Needs.LABELS,
    lambda e: e.each(in_queries.ndcg(e.scores.tally))[0],
    higher_is_better=True,
)
