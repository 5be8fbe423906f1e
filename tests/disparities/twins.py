"""Tables with every kind of control, and plain twins of a disparity and of a search."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

GROUPS = ["a", "b", "c", "d"]
PROBABILITIES = {name: f"p_{name}" for name in GROUPS}
CONTROLS = ["ltv", "time", "income", "product", "branch", "insured"]
SCORES = ["s0", "s1", "s2", "s3"]


def loans(rows=3000, seed=0):
    """``time`` is a Unix time inside one day. ``income`` and ``product`` have nulls."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([1.2, 0.6, 0.4, 0.3], rows)
    group = (rng.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1).clip(max=3)
    ltv, seconds = rng.normal(0.7 + 0.03 * group, 0.1), rng.integers(86_400, size=rows)
    product, branch = rng.integers(3, size=rows), rng.integers(12, size=rows)
    person = rng.integers(rows // 5, size=rows)
    noise = rng.normal(0, 1 + 0.3 * group) + rng.normal(size=rows)[person]
    price = 5 + 0.3 * group + 4 * ltv + seconds / 1e5 + 0.5 * product + 0.1 * branch + noise
    signal = rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "group": np.array(GROUPS)[group],
            "price": price,
            "approved": (price < 9.5).astype(int),
            "ltv": ltv,
            "time": 1_760_000_000 + seconds,
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(11, 0.5, rows)),
            "product": np.array(["new", "used", None], dtype=object)[product],
            "branch": [f"branch {each}" for each in branch],
            "insured": rng.random(rows) < 0.3,
            "weight": rng.lognormal(0, 0.7, rows),
            "count": rng.integers(0, 4, rows),
            "person": person,
            "label": (signal + rng.normal(size=rows) > 0).astype(int),
        }
    )
    for name, bias, digits in zip(SCORES, (0.3, 0.3, 0.05, 0.5), (9, 1, 2, 0), strict=True):
        frame[name] = (signal - bias * group + rng.normal(0, 0.4, rows)).round(digits)
    return frame.assign(**dict(zip(PROBABILITIES.values(), chances.T, strict=True)))


def design(frame, controls):
    columns = []
    for name in controls:
        values = frame[name]
        if values.dtype.kind in "if":
            # Standardised, since statsmodels would lose the digits of a Unix time.
            columns.append(((values - values.mean()) / values.std()).fillna(0))
            columns += [values.isna()] * bool(values.isna().any())
        else:
            columns.append(
                pd.get_dummies(values.astype(object).fillna("(null)").astype(str), drop_first=True)
            )
    return (
        pd.concat(columns, axis=1).to_numpy(dtype=float) if columns else np.zeros((len(frame), 0))
    )


def by_statsmodels(frame, outcome, members, controls=(), weight=None, cluster=None):
    """Return each group's difference from the first, and its standard error."""
    columns = np.hstack([np.ones((len(frame), 1)), members[:, 1:], design(frame, controls)])
    model = sm.WLS(frame[outcome].to_numpy(dtype=float), columns, frame[weight] if weight else 1.0)
    fitted = model.fit(cov_type="HC1")
    if cluster:
        fitted = model.fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(frame[cluster])[0]})
    return np.array([fitted.params, fitted.bse])[:, 1 : members.shape[1]]


def odds_ratios(frame, outcome, members, controls, weight, cluster):
    """Return each group's odds ratio to the first, and the ends of its interval."""
    columns = np.hstack([np.ones((len(frame), 1)), members[:, 1:], design(frame, controls)])
    weights = {"var_weights": frame[weight].to_numpy()} if weight else {}
    model = sm.GLM(frame[outcome].to_numpy(dtype=float), columns, sm.families.Binomial(), **weights)
    errors = {"cov_type": "HC0"} if weight else {}
    if cluster:
        errors = {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(frame[cluster])[0]}}
    with warnings.catch_warnings():
        # It warns of any robust errors beside weights.
        warnings.simplefilter("ignore")
        fitted = model.fit(tol=1e-12, **errors)
    return np.exp(np.column_stack([fitted.params, fitted.conf_int()]))[1 : members.shape[1]]


def decisions(scores, weights, rate):
    """Walk down the distinct scores, and let the last share the places that are left."""
    chances, left = np.zeros(len(scores)), rate * weights.sum()
    for score in np.unique(scores)[::-1]:
        tied = scores == score
        chances[tied] = min(left / weights[tied].sum(), 1)
        left -= weights[tied].sum()
        if left < 1e-7:
            return chances, score
    raise AssertionError


def assert_alike(found, expected, tolerance=1e-7, where=""):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), where
        for key in expected.keys() - {"versions", "settings", "date"}:
            assert_alike(found[key], expected[key], tolerance, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_alike(*pair, tolerance, f"{where}[{index}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance / 10), where
    else:
        assert found == expected, where


def assert_as_if_whole(found, expected):
    """The tables of two disparities, of which one fitted its models to a sample."""
    exact = ["difference", "standard_error", "linear_difference"]
    pd.testing.assert_frame_equal(found[exact], expected[exact], rtol=1e-6)
    apart = abs(found["adjusted_difference"] - expected["adjusted_difference"])
    assert (apart <= 1.5 * expected["adjusted_standard_error"]).all()


def codes(result):
    return [notice["code"] for notice in result.notices]
