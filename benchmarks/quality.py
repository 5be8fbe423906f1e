"""What the solvers reach on unseen rows of the public data sets, where those are at hand."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.measure import show
from spark_fairrank import local

_DATA = Path(os.environ.get("FAIRRANK_DATA", Path(__file__).parents[2] / "shared" / "data"))
_SPLITS = 30


def real_data() -> None:
    if not _DATA.is_dir():
        print("real_data: skipped; set FAIRRANK_DATA to the folder of the public data sets")
        return
    leads = []
    for name in ("german", "framingham", "compas", "adult"):
        frame = pd.read_csv(_DATA / f"{name}.csv")
        raw, dp, auto = np.mean([_unseen_aucs(frame, seed) for seed in range(_SPLITS)], axis=0)
        detail = f"unadjusted {raw:.4f}, dp {dp:.4f}, auto {auto:.4f}"
        show(f"mean AUC on unseen rows, auto - dp, {name}", auto - dp, detail, least=-0.0005)
        leads.append(auto - dp)
    show("mean AUC on unseen rows, auto - dp, average", float(np.mean(leads)), least=0)


def _unseen_aucs(frame: pd.DataFrame, seed: int) -> list[float]:
    order, cut = np.random.default_rng(seed).permutation(len(frame)), int(0.7 * len(frame))
    calibration, test = frame.iloc[order[:cut]], frame.iloc[order[cut:]]
    models = [local.fit_xorder(calibration, group_cols=["group"], solver=s) for s in ("dp", "auto")]
    scores = [test["score"], *(model.transform(test)["fair_score"] for model in models)]
    return [roc_auc_score(test["label"], score) for score in scores]
