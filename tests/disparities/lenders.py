"""Lenders whose rules never read the group, and how often a disparity says that they do."""

import numpy as np
import pandas as pd

from spark_fairrank import local

CONTROLS = ["fico", "ltv", "dti"]


def _logistic(log_odds):
    return 1 / (1 + np.exp(-log_odds))


def normal_applicants(rng, b):
    """The group lies about a standard deviation off on each control."""
    return {
        "fico": rng.normal(745 - 55 * b, 55).clip(500, 830).round(),
        "ltv": rng.normal(78 + 10 * b, 12).clip(30, 100).round(),
        "dti": rng.normal(36 + 5 * b, 8).round(),
    }


def lumpy_applicants(rng, b):
    """Skewed controls that go together, with heaps of loans at round loan-to-values."""
    means = rng.normal(-0.9 * b, 1 + 0.15 * b)
    fico = 850 - 105 * np.exp(-0.33 * means + rng.normal(0, 0.3, len(b)))
    wanted = 79 - 6 * means + 4 * b + rng.normal(0, 10, len(b))
    steps = np.array([60, 70, 75, 80, 90, 95, 97])
    rounded = steps[np.searchsorted(steps, wanted - 3).clip(max=6)]
    return {
        "fico": fico.clip(480).round(),
        "ltv": np.where(rng.random(len(b)) < 0.6, rounded, wanted.clip(20, 105).round(1)),
        "dti": (34 * np.exp(0.06 * b - 0.1 * means + rng.normal(0, 0.2, len(b)))).round(1),
    }


def _smooth(d):
    return _logistic(-3.2 - 0.03 * (d.fico - 720) + 0.04 * (d.ltv - 80) + 0.13 * (d.dti - 38))


def _matrix(d):
    lowest = np.array([620, 660, 700, 720])[np.searchsorted([75, 85, 95], d.ltv)]
    return np.where(d.fico < lowest, 0.8, 0.06)


def _rate_sheet(d):
    return 6 + ((760 - d.fico) // 20).clip(0) * 0.06 * (1 + (d.ltv > 80) + (d.ltv > 90))


# Each gives a chance of denial or, if it is among PRICES, a mean price.
RULES = {
    "logistic denials": _smooth,
    "hard cut-offs": lambda d: np.where((d.fico < 640) | (d.dti > 45) | (d.ltv > 97), 0.85, 0.05),
    "a matrix of score and LTV": _matrix,
    "one exact cut-off": lambda d: 1.0 * (d.fico <= 625),
    "a rate sheet": _rate_sheet,
    "8888 for no score": lambda d: 6 + (750 - d.fico) * 0.008,
}
PRICES = ("a rate sheet", "8888 for no score")
APPLICANTS = {"normal": normal_applicants, "lumpy": lumpy_applicants}


def loans(rule, applicants, rows, seed, effect=0.0, share=0.15, more=None):
    """Return the rows, and how much more group B truly gets. ``more`` changes the rows first."""
    rng = np.random.default_rng([seed, rows, *rule.encode()])
    b = np.arange(rows) < round(share * rows)
    d = pd.DataFrame(
        {"group": np.where(b, "B", "A"), **APPLICANTS[applicants](rng, b), "shift": 0.0}
    )
    d = more(d, rng) if more else d
    fair = np.asarray(RULES[rule](d))
    if rule in PRICES:
        d["y"], truth = fair + d["shift"] + effect * b + rng.normal(0, 0.3, rows), effect
    else:
        if d["shift"].any():
            fair = _logistic(np.log(fair / (1 - fair)) + 3 * d["shift"].to_numpy())
        # Some of the group's applicants who would be approved are denied.
        extra = b * (1 - fair) * effect / (1 - fair[b].mean())
        d["y"], truth = rng.random(rows) < fair + extra, effect
    if rule.startswith("8888"):
        d.loc[rng.random(rows) < 0.01, "fico"] = 8888
    return d, truth


def review(d, **settings):
    outcome = "decision_col" if d["y"].dtype == bool else "outcome_col"
    given = {
        "group_cols": ["group"],
        "reference_group": "A",
        "control_cols": CONTROLS,
        outcome: "y",
    }
    return local.disparity(d, **given | settings)


def estimates(draws, rule, applicants, rows, settings=None, first=0, **how):
    """Return B's adjusted difference less the truth, and its interval's ends, by [draw, figure]."""
    found = []
    for seed in range(first, first + draws):
        d, truth = loans(rule, applicants, rows, seed, **how)
        own = review(d, **settings or {}).to_dict()["groups"][1]["adjusted_difference"]
        found.append(np.array([own["value"], own["low"], own["high"]], dtype=float) - truth)
    return np.array(found)


def missed(found):
    """The share of intervals that leave out the truth."""
    return float(np.mean((found[:, 1] > 0) | (found[:, 2] < 0)))


def weighted(d, rng):
    return d.assign(weight=rng.lognormal(-0.004 * (d.fico - 720), 0.7))


def clustered(d, rng):
    """100 dealers differ in their customers, and in how they treat each group."""
    place = rng.normal(size=len(d)) + 0.8 * (d.group == "B")
    dealer = (100 * place.rank() / (len(d) + 1)).astype(int)
    both = (
        rng.normal(0, 0.12, 100)[dealer]
        + rng.normal(0, 0.08, (100, 2))[dealer, 1 * (d.group == "B")]
    )
    return d.assign(dealer=dealer, shift=both)


def with_categories(d, rng):
    """200 branches of uneven size. Those that serve more of the group are stricter with all."""
    sizes, lean = rng.lognormal(0, 0.8, 200), rng.normal(size=200)
    chances = sizes * np.exp(np.array([[0], [0.8]]) * lean)
    each = [rng.choice(200, len(d), p=own / own.sum()) for own in chances]
    branch = np.where(d.group == "B", each[1], each[0])
    return d.assign(
        branch=branch.astype(str), shift=(0.15 * lean + rng.normal(0, 0.15, 200))[branch]
    )


def with_officers(d, rng, count=60):
    """Officers of uneven size and strictness."""
    sizes = rng.lognormal(0, 0.5, count)
    officer = rng.choice(count, len(d), p=sizes / sizes.sum())
    return d.assign(officer=officer, shift=rng.normal(0, 0.15, count)[officer])


def officers_named(draws, rule, rows, first=0, **settings):
    """Return how often any of 60 fair officers is named, and how often a strict gate fails."""
    found = []
    for seed in range(first, first + draws):
        d, _ = loans(rule, "normal", rows, seed, more=with_officers)
        result = review(d, segment_cols=["officer"], **settings)
        limit = {"adjusted_gap" if "adjusted_gap" in result.figures else "mean_gap": 0}
        found.append(
            [
                result.to_pandas()["segment_differs"].any(),
                result.gate(fail_above=limit).verdict == "fail",
            ]
        )
    return np.mean(found, axis=0)


# Each has an outcome that is the same in all groups, the small groups' sizes, and a limit.
SMALL_GROUPS = {
    "97% approved, 30 groups of 5": (lambda rng, n: rng.random(n) < 0.97, [5] * 30, 0.02),
    "lognormal, 30 groups of 20": (lambda rng, n: rng.lognormal(-0.5, 1, n), [20] * 30, 0.05),
    "a dear tier for 5%, 6 groups of 30": (
        lambda rng, n: rng.normal(6, 0.05, n) + 4 * (rng.random(n) < 0.05),
        [30] * 6,
        0.1,
    ),
}


def small_groups_failing(draws, name, **settings):
    outcome, sizes, limit = SMALL_GROUPS[name]
    group = np.repeat(np.arange(len(sizes) + 2), [10_000, 5000, *sizes])
    limits = {"adjusted_gap" if settings else "mean_gap": limit}

    def fails(rng):
        rows = pd.DataFrame(
            {"group": group, "x": rng.normal(size=len(group)), "y": outcome(rng, len(group))}
        )
        result = review(rows, reference_group=0, **{"control_cols": None} | settings)
        return result.gate(fail_above=limits, min_group_share=0.02).verdict == "fail"

    return np.mean([fails(np.random.default_rng(seed)) for seed in range(draws)])
