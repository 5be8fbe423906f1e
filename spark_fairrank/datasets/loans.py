"""The lending table."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_ROWS = 40_000
_SHARE_OF_B = 0.35
_SURCHARGE = 0.3
_BASE_APR = {"new_car": 8.0, "refinance": 9.0, "used_car": 10.5}
# How far apart the groups' proxies lie, in standard deviations.
_PROXY_DISTANCE = 2.0


def lending() -> pd.DataFrame:
    """Make a table of car-loan applicants whose score underrates one group.

    The data is synthetic. It has 40,000 applicants in groups A and B, and every call gives a new
    frame with the same rows.

    Group B has slightly smaller means than group A, and so repays a little less often. Its
    scores are far lower than that warrants, and noisier. It also pays 0.3 percentage points more
    for the same loan. Unlike a real lender's table, this one has a price and an outcome for
    those who were declined too.

    Returns
    -------
    pandas.DataFrame
        One row for each applicant, with these columns.

        id : int
            The row's number, from 0.
        group : str
            ``"A"`` or ``"B"``. Each applicant has a 35% chance of being in B.
        score : float
            Today's model's score, from 0 to 1. A higher score means more likely to repay.
            On average, group B's is too low by 0.9 in log-odds.
        repaid : int
            1 if the applicant repays, and otherwise 0.
        approved : int
            Today's decision: 1 if ``score`` is at least 0.5, and otherwise 0.
        retrained : float
            A rival score, from 0 to 1. It is a little more accurate than ``score``, and about
            as unequal.
        no_zip : float
            A rival score, from 0 to 1, as from a model that does not see the address. It is much
            fairer than ``score``, and a little less accurate.
        apr : float
            The price, as a yearly rate in percent. It is the product's base rate, plus
            ``6 * (ltv - 0.75) + 10 * (dti - 0.33)``, plus 0.3 in group B, plus normal noise with a
            standard deviation of 0.8. The three controls below explain about half of the gap
            between the groups. The rest is that surcharge.
        ltv : float
            The loan over the car's value, about 0.75. It is higher for those with smaller means.
        dti : float
            Debt payments over income, about 0.33. It is higher for those with smaller means.
        product : str
            ``"new_car"``, ``"refinance"`` or ``"used_car"``, whose base rates are 8, 9 and 10.5.
            Those with smaller means buy more used cars.
        p_a, p_b : float
            The chance of being in each group, like an estimate from surname and address. The two
            sum to 1. They are calibrated: of the rows where ``p_b`` is 0.7, 70% are in group B.
            Inside a group, they are independent of every other column.
        date : datetime.date
            The day of the application, in 2025. It is independent of every other column.

    Examples
    --------
    >>> from spark_fairrank import datasets
    >>> loans = datasets.lending()
    >>> loans[["id", "group", "score", "repaid", "approved", "apr"]].head(3)
       id group  score  repaid  approved    apr
    0   0     A  0.179       0         0  12.91
    1   1     A  0.288       1         0   8.40
    2   2     A  0.302       0         0   9.23

    Group B repays nearly as often as group A, but is approved far less often.

    >>> print(loans.pivot_table(["repaid", "approved"], columns="group").round(2))
    group        A     B
    approved  0.63  0.38
    repaid    0.60  0.55
    """
    # Unlike a Generator, a RandomState gives the same numbers in every version of numpy.
    random = np.random.RandomState(0)
    in_b = (random.rand(_ROWS) < _SHARE_OF_B).astype(np.float64)
    true_odds = random.normal(0.6 - 0.3 * in_b, 1.7)
    noise = random.normal(0, 0.5 + 0.3 * in_b)
    score = _as_score(true_odds - 0.9 * in_b + noise)
    return pd.DataFrame(
        {
            "id": np.arange(_ROWS, dtype=np.int64),
            "group": np.where(in_b, "B", "A"),
            "score": score,
            "repaid": (random.rand(_ROWS) < _logistic(true_odds)).astype(np.int64),
            "approved": (score >= 0.5).astype(np.int64),
            "retrained": _as_score(true_odds - 0.9 * in_b + random.normal(0.5 * noise, 0.2)),
            "no_zip": _as_score(true_odds - 0.15 * in_b + random.normal(noise, 0.7)),
            **_prices((true_odds - 0.6) / 1.7, in_b, random),
            **_group_probabilities(in_b, random),
            # Dates, because Spark would read a datetime64 as an instant in some time zone.
            "date": random.choice(pd.date_range("2025-01-01", "2025-12-31").date, _ROWS),
        }
    )


def _logistic(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds))


def _as_score(log_odds: Floats) -> Floats:
    return _logistic(log_odds).round(3)


def _prices(means: Floats, in_b: Floats, random: np.random.RandomState) -> dict[str, np.ndarray]:
    """The controls depend on the group only through the applicant's means."""
    ltv = random.normal(0.75 - 0.08 * means, 0.07).round(3)
    dti = random.normal(0.33 - 0.06 * means, 0.05).clip(0.02).round(3)
    product = np.digitize(random.normal(-0.6 * means), [-0.4, 0.1])
    base = np.array(list(_BASE_APR.values()))[product]
    apr = random.normal(base + 6 * (ltv - 0.75) + 10 * (dti - 0.33) + _SURCHARGE * in_b, 0.8)
    names = np.array(list(_BASE_APR))
    return {"apr": apr.round(2), "ltv": ltv, "dti": dti, "product": names[product]}


def _group_probabilities(in_b: Floats, random: np.random.RandomState) -> dict[str, Floats]:
    """Bayes' rule, given a normal proxy whose mean depends on the group."""
    proxy = random.normal(_PROXY_DISTANCE * (in_b - 0.5))
    p_b = _logistic(np.log(_SHARE_OF_B / (1 - _SHARE_OF_B)) + _PROXY_DISTANCE * proxy)
    return {"p_a": 1 - p_b, "p_b": p_b}
