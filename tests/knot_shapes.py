"""Score maps whose knots are hard for a grid."""

import numpy as np
import pandas as pd

from spark_fairrank.core.rules import UNCHANGED, ScoreMap

SHAPES = {
    "even": lambda z: 300 + 90 * z,
    "near 0": lambda z: 1 / (1 + np.exp(9 - 2.5 * z)),
    "near both ends": lambda z: 1 / (1 + np.exp(-5 * z)),
    "heavy tails": lambda z: np.sinh(3 * z),
    "one cluster": lambda z: np.append(0.5 + 1e-10 * z[2:], [0, 1]),
    "many clusters": lambda z: np.round(z) + 1e-12 * z,
    "vast": lambda z: np.sign(z) * 10.0 ** (70 * np.abs(z).clip(0, 4) - 100),
}


def drawn(shape, count, seed=0):
    """Rows of three groups whose scores have one of the shapes, or its mirror image near 1."""
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=count)
    z = rng.standard_normal(count) + 0.2 * group
    score = 1 - SHAPES["near 0"](-z) if shape == "near 1" else SHAPES[shape](z)
    label = z + rng.standard_normal(count) > 0.5
    return pd.DataFrame({"score": score, "label": label * 1, "group": np.array([*"ABC"])[group]})


def maps_and_probes(shape, groups, same_knots):
    rng = np.random.default_rng(0)
    maps = [UNCHANGED]
    for group in range(1, groups):
        z = np.random.default_rng(0 if same_knots else group).standard_normal(1024)
        x = np.unique(SHAPES[shape](z))
        maps.append(ScoreMap(x, np.cumsum(rng.random(len(x)) + 0.01) / 500))
    knots = maps[1].scores
    near = [knots, np.nextafter(knots, -np.inf), np.nextafter(knots, np.inf)]
    return maps, np.unique(
        np.concatenate([*near, SHAPES[shape](rng.standard_normal(999)), [-1e300, 0, 1e300]])
    )
