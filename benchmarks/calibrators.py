"""GroupCalibration beside scikit-learn's calibrators and MCGrad, on the public data sets.

MCGrad brings PyTorch, so give it an environment of its own: python -m benchmarks.calibrators
"""

import time
from collections import defaultdict
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from benchmarks.measure import show
from benchmarks.quality import DATA, SPLITS
from spark_fairrank import local

Calibrator = Callable[[pd.DataFrame, pd.DataFrame], np.ndarray]
_OURS = "GroupCalibration"
# Isotonic regression gives chances of 0 and 1. Without a floor, one such row would decide the loss.
_LEAST_CHANCE = 1e-4


class _Given(ClassifierMixin, BaseEstimator):
    """A classifier whose decision function is its one input."""

    def fit(self, values, labels):
        self.classes_ = np.array([0, 1])
        return self

    def decision_function(self, values):
        return values[:, 0]

    def predict(self, values):
        return (values[:, 0] > 0).astype(int)


def _ours(fitting: pd.DataFrame, unseen: pd.DataFrame) -> np.ndarray:
    model = local.fit_calibration(fitting, group_cols=["group"], weight_col="weight")
    return model.transform(unseen)["fair_score"].to_numpy()


def _scikit_learn(method: str, scale: Callable[[np.ndarray], np.ndarray]) -> Calibrator:
    def calibrated(fitting: pd.DataFrame, unseen: pd.DataFrame) -> np.ndarray:
        chances = np.empty(len(unseen))
        for name, own in fitting.groupby("group"):
            values, chosen = scale(own[["score"]].to_numpy()), unseen["group"] == name
            given = FrozenEstimator(_Given().fit(values, own["label"]))
            model = CalibratedClassifierCV(given, method=method, cv=2)
            model.fit(values, own["label"], sample_weight=own["weight"] / own["weight"].mean())
            chances[chosen] = model.predict_proba(scale(unseen[["score"]][chosen].to_numpy()))[:, 1]
        return chances

    return calibrated


def _mcgrad(fitting: pd.DataFrame, unseen: pd.DataFrame) -> np.ndarray:
    from mcgrad.methods import MCGrad

    columns = {"prediction_column_name": "score", "categorical_feature_column_names": ["group"]}
    model = MCGrad()
    model.fit(fitting, label_column_name="label", weight_column_name="weight", **columns)
    return model.predict(unseen, **columns)


def _calibrators() -> dict[str, Calibrator]:
    found = {
        _OURS: _ours,
        "unchanged": lambda fitting, unseen: unseen["score"].to_numpy(),
        "isotonic": _scikit_learn("isotonic", np.asarray),
        "sigmoid": _scikit_learn("sigmoid", np.asarray),
        "sigmoid on log-odds": _scikit_learn("sigmoid", lambda p: logit(p.clip(1e-6, 1 - 1e-6))),
    }
    if find_spec("mcgrad"):
        return found | {"MCGrad": _mcgrad}
    print("calibrators: without MCGrad; it needs pip install mcgrad")
    return found


def _rows(name: str, doubled: bool) -> pd.DataFrame:
    rows = pd.read_csv(DATA / f"{name}.csv")
    if name == "fico":
        # A table of shares, with a percentile for a score. People are drawn from it.
        rows = rows.sample(20_000, replace=True, weights="weight", random_state=0)
        rows = rows.assign(score=rows["score"] / 100, group=rows["race"])
    rows = rows[["score", "label", "group"]].assign(weight=1.0).reset_index(drop=True)
    smallest = rows["group"] == rows["group"].value_counts().index[-1]
    return rows.assign(score=expit(logit(rows["score"]) + np.log(2) * (smallest & doubled)))


def calibrators() -> None:
    if not DATA.is_dir():
        print("calibrators: skipped; set FAIRRANK_DATA to the folder of the public data sets")
        return
    each = _calibrators()
    for name in ("german", "framingham", "compas", "fico", "adult"):
        for doubled in (False, True):
            rows, losses, times = _rows(name, doubled), defaultdict(list), defaultdict(list)
            for seed in range(SPLITS):
                fitting = rows.sample(frac=0.7, random_state=seed)
                unseen = rows.drop(fitting.index)
                for title, calibrated in each.items():
                    start = time.perf_counter()
                    chances = calibrated(fitting, unseen).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
                    times[title].append(time.perf_counter() - start)
                    losses[title].append(-np.log(np.where(unseen["label"], chances, 1 - chances)))
            mean = {title: float(np.mean(loss)) for title, loss in losses.items()}
            best = min(loss for title, loss in mean.items() if title.startswith(("iso", "sig")))
            detail = ", ".join(f"{t} {mean[t]:.4f} in {np.median(times[t]):.3f} s" for t in each)
            title = f"log loss over scikit-learn's best, {name}{', odds doubled' * doubled}"
            show(title, mean[_OURS] - best, detail, most=0.003)


if __name__ == "__main__":
    calibrators()
