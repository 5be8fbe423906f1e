"""Every public call on tables of several shapes, to show which shape a call is slow on."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from benchmarks.data import pandas_scores
from benchmarks.measure import seconds
from spark_fairrank import local

Calls = dict[str, Callable[[Any], object]]


def plain_rows(rows: int, groups: int = 5) -> pd.DataFrame:
    frame, rng = pandas_scores(rows, groups, seed=7), np.random.default_rng(8)
    return frame.assign(
        id=rng.permutation(rows),
        person=rng.integers(rows // 3, size=rows),
        query=rng.permutation(rows) // 30,
        day=np.datetime64("2026-01-01") + rng.integers(30, size=rows),
        weight=rng.lognormal(size=rows),
        decision=(frame["score"] >= 0.5) * 1,
        rival=(frame["score"] + rng.random(rows)) / 2,
        income=rng.normal(50, 10, rows),
        price=rng.normal(8, 1, rows),
    )


def _with_text_ids(frame: pd.DataFrame) -> pd.DataFrame:
    names = ("id", "person", "query")
    return frame.assign(**{name: frame[name].map("urn:people:{:025x}".format) for name in names})


SHAPES: dict[str, Callable[[int], Any]] = {
    "plain": plain_rows,
    "polars": lambda rows: pl.from_pandas(plain_rows(rows)).cast({"group": pl.Categorical}),
    "objects": lambda rows: _with_text_ids(plain_rows(rows)).astype(
        dict.fromkeys(("group", "id", "person", "query"), object)
    ),
    "text ids": lambda rows: _with_text_ids(plain_rows(rows)),
    "text": lambda rows: pa.table(plain_rows(rows).astype(str).astype({"income": float})),
    "ties": lambda rows: plain_rows(rows).round({"score": 2, "rival": 1}),
    "100 groups": lambda rows: plain_rows(rows, 100 if rows > 10_000 else 20),
}


def local_calls() -> Calls:
    groups, models = {"group_cols": ["group"]}, {}
    labelled, queries = groups | {"label_col": "label"}, {"query_cols": ["query"]}
    compared = groups | {"reference_group": "group-0"}

    def audit(**settings: Any) -> Callable[[Any], object]:
        return lambda rows: local.audit(rows, **labelled, **settings).to_json()

    def fit(name: str, **settings: Any) -> Callable[[Any], object]:
        return lambda rows: models.update(
            {name: getattr(local, name)(rows, **labelled, **settings)}
        )

    return {
        "audit": audit(threshold=0.5),
        "  weights": audit(threshold=0.5, weight_col="weight"),
        "  clusters": audit(threshold=0.5, cluster_cols=["person"]),
        "  decisions": audit(decision_col="decision"),
        "  30 days": audit(threshold=0.5, segment_cols=["day"]),
        "  queries": audit(**queries),
        "fit_xorder": fit("fit_xorder"),
        "fit_parity": fit("fit_parity"),
        "fit_calibration": fit("fit_calibration"),
        "fit_thresholds": fit("fit_thresholds", id_cols=["id"]),
        "frontier": lambda rows: local.frontier(rows, "thresholds", **labelled),
        "transform": lambda rows: models["fit_xorder"].transform(rows),
        "  with a coin": lambda rows: models["fit_thresholds"].transform(rows),
        "audit of a model": lambda rows: local.audit(
            rows, model=models["fit_thresholds"]
        ).to_text(),
        "rerank": lambda rows: local.rerank(rows, **groups, **queries, id_cols=["id"]),
        "alternatives": lambda rows: local.alternatives(
            rows, **compared, label_col="label", score_cols=["score", "rival"]
        ).to_json(),
        "disparity": lambda rows: local.disparity(
            rows, **compared, outcome_col="price", control_cols=["income", "decision"]
        ).to_json(),
    }


def show_grid(title: str, times: dict[str, dict[str, float]]) -> None:
    print(f"{title}, in seconds\n{pd.DataFrame(times).round(3).to_string()}", flush=True)


def local_shapes() -> None:
    for rows in (3000, 1_000_000):
        times = {}
        for shape, make in SHAPES.items():
            table = make(rows)
            times[shape] = {
                name: min(seconds(lambda: call(table)) for _ in range(2))  # noqa: B023
                for name, call in local_calls().items()
            }
        show_grid(f"local, {rows:,} rows", times)
