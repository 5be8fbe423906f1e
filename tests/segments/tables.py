import numpy as np
import pandas as pd
from scipy.special import expit


def products(rows=3000, seed=0, biases=(1.0, -1.0, 0.3), names=("card", "loan", "mortgage")):
    """Each product scores B lower by its bias. They differ in level and in their largest group."""
    random, count = np.random.default_rng(seed), rows * len(names)
    product = np.repeat(np.arange(len(names)), rows)
    in_b, label = random.random(count) < 0.4 + 0.2 * (product % 2), random.integers(0, 2, count)
    odds = random.normal(
        1.5 * label - np.array(biases)[product] * (in_b - 0.5) + 0.4 * (product % 3)
    )
    columns = {
        "id": np.arange(count),
        "product": np.array(names)[product],
        "group": np.where(in_b, "B", "A"),
        "score": expit(odds - 1).round(4),
        "label": label,
        "old": (odds + random.normal(size=count) > 1).astype(int),
        "w": random.choice([0.5, 1, 2], count),
        "person": np.arange(count) // 5,
    }
    return pd.DataFrame(columns)
