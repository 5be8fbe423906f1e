"""The search table."""

import numpy as np
import pandas as pd

_ROWS, _RESULTS_PER_QUERY = 40_000, 20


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
    0   0      0  small  0.220        0
    1   1      0  small  0.157        0
    2   2      0  large  0.733        0
    """
    random = np.random.RandomState(0)
    ids = np.arange(_ROWS, dtype=np.int64)
    query = ids // _RESULTS_PER_QUERY
    level = np.sin(query)
    clicked = (random.rand(_ROWS) < 0.3).astype(np.int64)
    is_small = random.rand(_ROWS) < 0.4 + 0.3 * level
    log_odds = random.normal(1.3 * level + 1.2 * clicked - 0.8 * is_small)
    return pd.DataFrame(
        {
            "id": ids,
            "query": query,
            "seller": np.where(is_small, "small", "large"),
            "score": 1 / (1 + np.exp(-log_odds)),
            "clicked": clicked,
        }
    )
