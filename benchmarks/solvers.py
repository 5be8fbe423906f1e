"""The solvers on the driver, against a plain kernel, each other, fairlearn and error-parity."""

import subprocess
import sys
import tempfile
import venv
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pandas as pd

from benchmarks.data import pandas_scores
from benchmarks.measure import medians, resident_megabytes, seconds, show, show_ratio, watching
from spark_fairrank import local
from spark_fairrank.fitting.pooling import pool
from spark_fairrank.local.reading import sample
from spark_fairrank.methods.xorder.dp import Lattice
from spark_fairrank.methods.xorder.settings import XOrderSettings
from spark_fairrank.methods.xorder.solve import pose

_LAM = 0.1
_ERROR_PARITY_ENV = Path(__file__).parent.parent / ".venv-error-parity"
_ERROR_PARITY_RUN = """
import statistics, sys, time
import numpy as np
from error_parity import RelaxedThresholdOptimizer
score, label, group = np.load(sys.argv[1])
times = []
for _ in range(4):
    start = time.perf_counter()
    optimizer = RelaxedThresholdOptimizer(predictor=lambda x: x, tolerance=0.0)
    optimizer.fit(X=score, y=label.astype(int), group=group.astype(int))
    times.append(time.perf_counter() - start)
print(statistics.median(times[1:]))
"""

fit_xorder = partial(local.fit_xorder, group_cols=["group"], sample_size=0)
unbinned_dp = partial(fit_xorder, solver="dp", lam=_LAM, max_bins=0)


@numba.njit
def _row_by_row(a: np.ndarray, b: np.ndarray, lam: float) -> float:
    """The same programme, a row of the lattice at a time. Labels come best first."""
    pairs = (a.sum() + b.sum()) * (len(a) + len(b) - a.sum() - b.sum())
    a_left, b_left = np.zeros(len(a) + 1), np.zeros(len(b) + 1)
    a_left[:-1], b_left[:-1] = np.cumsum(1 - a[::-1])[::-1], np.cumsum(1 - b[::-1])[::-1]
    a_auc, a_gap = a / pairs, a / (a.sum() * b_left[0])
    b_auc, b_gap = b / pairs, b / (b.sum() * a_left[0])
    u, d = np.zeros(len(b) + 1), np.zeros(len(b) + 1)
    u[1:], d[1:] = np.cumsum(b_auc) * a_left[0], -np.cumsum(b_gap) * a_left[0]
    took_a = np.zeros((len(a), len(b) // 8 + 1), np.uint8)
    for i in range(len(a)):
        u[0], d[0] = u[0] + a_auc[i] * b_left[0], d[0] + a_gap[i] * b_left[0]
        for j in range(1, len(b) + 1):
            u_a, d_a = u[j] + a_auc[i] * b_left[j], d[j] + a_gap[i] * b_left[j]
            u_b = u[j - 1] + b_auc[j - 1] * a_left[i + 1]
            d_b = d[j - 1] - b_gap[j - 1] * a_left[i + 1]
            if u_a - lam * abs(d_a) > u_b - lam * abs(d_b):
                u[j], d[j] = u_a, d_a
                took_a[i, j >> 3] |= 1 << (j & 7)
            else:
                u[j], d[j] = u_b, d_b
    return abs(d[-1])


def dp_kernel() -> None:
    frame = pandas_scores(50_000).groupby("group").head(20_000)
    a, b = (
        rows.sort_values("score", ascending=False)["label"].to_numpy(dtype=float)
        for _, rows in frame.groupby("group")
    )
    unbinned_dp(frame.head(100))
    with watching(resident_megabytes, 0.002) as memory:
        gap = unbinned_dp(frame, max_knots=0).summary["solvers"]["dp"]["gap"]
    assert abs(gap - _row_by_row(a, b, _LAM)) < 1e-3, "the two kernels must solve the same problem"
    settings = XOrderSettings(group_cols=("group",), max_bins=0)
    lattice = Lattice(pose(pool(sample(frame, settings).table, settings), settings))
    kernels = {"rows": lambda: _row_by_row(a, b, _LAM), "ours": lambda: lattice.walk(_LAM)}
    times = medians(kernels, 5)
    show_ratio("row-by-row kernel / ours, 20,000 x 20,000", times["rows"], times["ours"], least=3)
    show("MB that the whole fit adds", max(memory) - memory[0], most=100)


def ranking() -> None:
    small, large = pandas_scores(200_000), pandas_scores(2_000_000)
    hull = medians({"hull": lambda: fit_xorder(small, solver="hull", lam=_LAM)}, 5)["hull"]
    show_ratio(
        "unbinned dp / hull, 200,000 rows", seconds(lambda: unbinned_dp(small)), hull, least=20
    )
    for solver in ("hull", "smooth"):
        fits = {
            name: partial(fit_xorder, f, solver=solver)
            for name, f in (("small", small), ("large", large))
        }
        times = medians(fits, 3)
        show_ratio(
            f"{solver}: 2,000,000 rows / 200,000 rows", times["large"], times["small"], most=13
        )
    many = pandas_scores(1_000_000, groups=100)
    for metric in ("xauc", "prf"):
        show(
            f"seconds to fit 100 groups, 1,000,000 rows, {metric}",
            seconds(partial(fit_xorder, many, metric=metric)),
            most=60,
        )


def small_groups() -> None:
    many = pandas_scores(200_000, groups=1000)
    fits = {metric: partial(fit_xorder, many, metric=metric) for metric in ("xauc", "prf")}
    fits["thresholds"] = partial(local.fit_thresholds, many, group_cols=["group"])
    times = medians(fits, 1)
    for metric in ("xauc", "prf"):
        title = f"1,000 groups of 200 rows: {metric} / thresholds"
        show_ratio(title, times[metric], times["thresholds"], most=12)
    small, usual = (
        [pandas_scores(n, k, seed) for seed in range(3)] for n, k in ((200, 6), (6000, 30))
    )
    models = list(map(fit_xorder, small))
    jobs = {
        "usual": lambda: list(map(fit_xorder, usual)),
        "fit": lambda: list(map(fit_xorder, small)),
        "audit": lambda: [
            local.audit(f, model=m).to_dict() for f, m in zip(small, models, strict=True)
        ],
    }
    times = medians(jobs, 1)
    for name, most in (("fit", 1), ("audit", 3)):
        title = f"{name} of 200 rows in 6 groups / fit of 6,000 in 30"
        show_ratio(title, times[name], times["usual"], most=most)


def thresholds() -> None:
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.base import BaseEstimator

    class Given(BaseEstimator):
        def fit(self, x: pd.DataFrame, y: pd.Series) -> "Given":
            self.fitted_ = True
            return self

        def predict(self, x: pd.DataFrame) -> np.ndarray:
            return np.asarray(x)[:, 0]

    frame = pandas_scores(1_000_000, groups=4)
    theirs = ThresholdOptimizer(
        estimator=Given(), constraints="equalized_odds", predict_method="predict"
    )
    ours = medians({"ours": lambda: local.fit_thresholds(frame, group_cols=["group"])}, 5)["ours"]
    fairlearn = seconds(
        lambda: theirs.fit(frame[["score"]], frame["label"], sensitive_features=frame["group"])
    )
    show_ratio("fairlearn / fit_thresholds, 1,000,000 rows", fairlearn, ours, least=30)
    show_ratio("error-parity / fit_thresholds, 1,000,000 rows", _error_parity(frame), ours, least=2)


def classifier() -> None:
    """Both take a classifier that is fitted already, so that only their own work differs."""
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.linear_model import LogisticRegression

    from spark_fairrank.sklearn import FairClassifier

    for rows in (5000, 500_000):
        frame = pandas_scores(rows, groups=4)
        x, y, given = frame[["score"]], frame["label"], {"sensitive_features": frame["group"]}
        common = {"estimator": LogisticRegression().fit(x, y), "prefit": True}
        models = {
            "theirs": ThresholdOptimizer(constraints="true_positive_rate_parity", **common),
            "ours": FairClassifier(constraint="equal_opportunity", **common),
        }
        for step, arguments in (("fit", (x, y)), ("predict", (x,))):
            jobs = {
                n: partial(getattr(own, step), *arguments, **given) for n, own in models.items()
            }
            times = medians(jobs, 3)
            title = f"ThresholdOptimizer / FairClassifier, {step}, {rows:,} rows"
            show_ratio(title, times["theirs"], times["ours"], least=2)


def _error_parity(frame: pd.DataFrame) -> float:
    """In an environment of its own, since it pins numpy below 2."""
    python = _ERROR_PARITY_ENV / "bin" / "python"
    if not (_ERROR_PARITY_ENV / "ready").exists():
        print("Installing error-parity...", file=sys.stderr)
        venv.create(_ERROR_PARITY_ENV, with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "error-parity"], check=True, capture_output=True
        )
        (_ERROR_PARITY_ENV / "ready").touch()
    with tempfile.TemporaryDirectory() as folder:
        np.save(
            f"{folder}/rows.npy", [frame["score"], frame["label"], pd.factorize(frame["group"])[0]]
        )
        run = [python, "-c", _ERROR_PARITY_RUN, f"{folder}/rows.npy"]
        return float(
            subprocess.run(run, check=True, capture_output=True, text=True).stdout.split()[-1]
        )
