"""How often a gate passes an unfair system after accidents, and how often it blocks a fair one."""

import numpy as np

from benchmarks.measure import show
from benchmarks.quality import DATA
from spark_fairrank import local
from tests.gates import accidents, catalogue

# The checks were developed on lower seeds.
_UNFAIR_SYSTEMS = range(6000, 8000)
_SEEDS, _LIST_ROWS = 400, 600_000
_SHARES = [
    (0.97, 0.03),
    (0.9, 0.1),
    (0.8, 0.2),
    (0.7, 0.3),
    (0.5, 0.47, 0.03),
    (0.6, 0.3, 0.1),
    (0.4, 0.3, 0.2, 0.1),
    (0.55, 0.27, 0.15, 0.03),
    (0.4, 0.2, 0.15, 0.1, 0.07, 0.05, 0.02, 0.01),
]


def verdicts() -> None:
    counts, false_passes = accidents.search(_UNFAIR_SYSTEMS)
    for verdict, count in counts.items():
        show(f"unfair systems: {verdict}", count / counts.total(), f"{count:,} gates")
    show("unfair systems: passes that the rows could have shown", len(false_passes))
    for name in catalogue.SET_UPS:
        if DATA.exists() or not name.startswith("public_"):
            passes = sum(map(bool, catalogue.gates(name, range(_SEEDS))))
            show(f"fair, {name.replace('_', ' ')}: passed", passes / _SEEDS)
    for seen in (5, 10, None):
        kept = min(_kept(shares, size, seen) for shares in _SHARES for size in (10, 20, 50, 100))
        show(f"re-ranked fair lists, places seen: {seen or 'all'}: least exposure kept", kept)


def _kept(shares: tuple[float, ...], size: int, seen: int | None) -> float:
    """Return the least share of its exposure that a group keeps under the default shares."""
    rng, ids = np.random.default_rng(size), np.arange(_LIST_ROWS)
    group = rng.choice(len(shares), len(ids), p=shares)
    rows = {"id": ids, "query": ids // size, "group": group, "score": -1.0 * (ids % size)}
    ranked = local.rerank(rows, group_cols=["group"], query_cols=["query"], id_cols=["id"])
    after, before = (
        np.bincount(group, (place <= (seen or size)) / np.log2(place + 1))
        for place in (ranked["fair_rank"], ids % size + 1)
    )
    return float(np.min(after / before))
