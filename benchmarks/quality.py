"""What the solvers reach on the public data sets, where those are at hand."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.measure import show
from spark_fairrank import local

DATA = Path(os.environ.get("FAIRRANK_DATA", Path(__file__).parents[2] / "shared" / "data"))
SPLITS = 30


def real_data() -> None:
    if not DATA.is_dir():
        print("real_data: skipped; set FAIRRANK_DATA to the folder of the public data sets")
        return
    _held_out()
    _many_groups()
    _coins()
    _solvers_on_unseen_rows()


def _splits(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame = pd.read_csv(DATA / f"{name}.csv")
    return frame[frame["split"] == "calibration"], frame[frame["split"] == "test"]


def _held_out() -> None:
    for name in ("compas", "adult"):
        calibration, test = _splits(name)
        model = local.fit_xorder(calibration, group_cols=["group"])
        before, after = local.audit(test, group_cols=["group"]), local.audit(test, model=model)
        detail = f"before {before.xauc_gap:.3f}; AUC {before.auc:.4f} to {after.auc:.4f}"
        show(f"xAUC gap on the test split, {name}", after.xauc_gap or 0.0, detail)


def _many_groups() -> None:
    for name, races in (("fico", 4), ("compas", 4), ("adult", 5)):
        frame = pd.read_csv(DATA / f"{name}.csv")
        frame = frame[frame["race"].isin(frame["race"].value_counts().index[:races])]
        for metric in ("xauc", "prf"):
            weight = "weight" if name == "fico" else None
            model = local.fit_xorder(frame, group_cols=["race"], metric=metric, weight_col=weight)
            before, after = model.summary["before"], model.summary["after"]
            gap, cost = f"{metric}_gap", before["auc"] - after["auc"]
            detail = f"before {before[gap]:.3f}; AUC given up {cost:.4f}"
            show(f"{gap} among {races} races, all of {name}", after[gap], detail)


def _coins() -> None:
    for name, score, groups in (
        ("compas", "decile_score", ("group", "race")),
        ("adult", "score", ("sex", "race")),
    ):
        for group in groups:
            model = local.fit_thresholds(_splits(name)[0], score_col=score, group_cols=[group])
            show(f"share left to the coin, {name} by {group}", model.summary["after"]["coin_share"])


def _solvers_on_unseen_rows() -> None:
    leads = []
    for name in ("german", "framingham", "compas", "adult"):
        frame = pd.read_csv(DATA / f"{name}.csv")
        raw, dp, auto = np.mean([_unseen_aucs(frame, seed) for seed in range(SPLITS)], axis=0)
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
