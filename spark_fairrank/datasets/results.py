"""The search table."""

import numpy as np
import pandas as pd

from spark_fairrank.datasets.draws import ROWS, logistic, rand, randn

_RESULTS_PER_QUERY = 20


def search() -> pd.DataFrame:
    """Make a table of search results whose score underrates small sellers.

    The data is synthetic. It has 2,000 queries of 20 results each, and every call gives a new
    frame with the same rows.

    Both kinds of seller are clicked equally often, but a small seller's score is 0.8 lower in
    log-odds. Small sellers are also more common in the queries where every result scores high.
    That hides the gap in a figure over all rows. It shows when results are compared inside
    their query.

    Returns
    -------
    pandas.DataFrame
        One row for each of 40,000 results, with these columns.

        id : int
            The row's number, from 0.
        query : int
            The query that the result answers, from 0 to 1,999.
        seller : str
            ``"large"`` or ``"small"``. About 40% of results come from small sellers.
        score : float
            The ranking model's score, from 0 to 1. A higher score is shown first.
        clicked : int
            1 if the result was clicked, and otherwise 0. Each has a 30% chance of a click.

    Examples
    --------
    >>> from spark_fairrank import datasets
    >>> results = datasets.search()
    >>> results.head(3).round(3)
       id  query seller  score  clicked
    0   0      0  large  0.323        0
    1   1      0  large  0.885        1
    2   2      0  small  0.524        0
    """
    ids = np.arange(ROWS, dtype=np.int64)
    query = ids // _RESULTS_PER_QUERY
    level = np.sin(query)
    clicked = (rand(21) < 0.3).astype(np.int64)
    is_small = rand(230_000) < 0.4 + 0.3 * level
    return pd.DataFrame(
        {
            "id": ids,
            "query": query,
            "seller": np.where(is_small, "small", "large"),
            "score": logistic(1.3 * level + 1.2 * clicked + randn(2200) - 0.8 * is_small),
            "clicked": clicked,
        }
    )
