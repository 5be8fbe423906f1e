"""Every public call on tables of several shapes, to show which shape a call is slow on."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import spark_fairrank
from benchmarks.data import pandas_scores
from benchmarks.measure import seconds
from benchmarks.tables import Bench, consume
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


def _timed(calls: Calls, table: Any, runs: int) -> dict[str, float]:
    return {
        name: min(seconds(partial(call, table)) for _ in range(runs))
        for name, call in calls.items()
    }


def local_shapes() -> None:
    for rows in (3000, 1_000_000):
        times = {shape: _timed(local_calls(), make(rows), 2) for shape, make in SHAPES.items()}
        show_grid(f"local, {rows:,} rows", times)


def spark_calls() -> Calls:
    groups, models = {"groupCols": ["group"]}, {}
    queries, compared = {"queryCols": ["query"]}, groups | {"referenceGroup": "group-0"}

    def audit(**settings: Any) -> Callable[[Any], object]:
        return lambda rows: spark_fairrank.audit(rows, **groups, **settings).to_text()

    def fit(name: str, **settings: Any) -> Callable[[Any], object]:
        stage = getattr(spark_fairrank, name)(**groups, **settings)
        return lambda rows: models.update({name: stage.fit(rows)})

    reranker = spark_fairrank.FairReranker(**groups, **queries, idCols=["id"])
    return {
        "one aggregate": lambda rows: rows.groupBy("group", "label").avg("score").collect(),
        "audit": audit(threshold=0.5),
        "  clusters": audit(threshold=0.5, clusterCols=["person"]),
        "  30 days": audit(threshold=0.5, segmentCols=["day"]),
        "  queries": audit(**queries),
        "XOrder": fit("XOrder"),
        "ScoreParity": fit("ScoreParity"),
        "GroupCalibration": fit("GroupCalibration"),
        "FairThresholds": fit("FairThresholds", idCols=["id"]),
        "transform": lambda rows: consume(models["XOrder"].transform(rows)),
        "  with a coin": lambda rows: consume(models["FairThresholds"].transform(rows)),
        "FairReranker": lambda rows: consume(reranker.transform(rows)),
        "alternatives": lambda rows: spark_fairrank.alternatives(
            rows, **compared, scoreCols=["score", "rival"]
        ),
        "disparity": lambda rows: spark_fairrank.disparity(
            rows, **compared, outcomeCol="price", controlCols=["income", "decision"]
        ),
    }


def spark_shapes(bench: Bench) -> None:
    for rows, shapes in (
        (3000, ["plain"]),
        (2_000_000, ["plain", "text ids", "ties", "100 groups"]),
    ):
        times = {}
        for shape in shapes:
            SHAPES[shape](rows).to_parquet(path := bench.folder / "shape", coerce_timestamps="us")
            table = bench.spark.read.parquet(str(path))
            times[shape] = _timed(spark_calls(), table, 2 if rows == 3000 else 1)
        show_grid(f"Spark, {rows:,} rows", times)


_GROUPS = "--group-cols group"
_COMMANDS = {
    "audit": f"audit {_GROUPS} --threshold 0.5",
    "  with reports": f"audit {_GROUPS} --threshold 0.5 --json a.json --html a.html",
    "fit": f"fit {_GROUPS} --method thresholds --id-cols id --model model.json",
    "frontier": f"frontier {_GROUPS} --method thresholds",
    "apply": "apply --model model.json --output out --overwrite",
    "  to CSV": "apply --model model.json --output out --overwrite --output-format csv",
    "rerank": f"rerank {_GROUPS} --query-cols query --id-cols id --output out --overwrite",
    "alternatives": f"alternatives {_GROUPS} --reference-group group-0 --score-cols score,rival",
    "disparity": f"disparity {_GROUPS} --reference-group group-0 --outcome-col price "
    "--control-cols income,decision",
}
# By the file's suffix: the rows of the large one, and how pandas writes it and reads it.
_FILES: dict[str, tuple[int, Callable[..., object], str]] = {
    "csv": (1_000_000, partial(pd.DataFrame.to_csv, index=False), "read_csv('rows.csv')"),
    "parquet": (1_000_000, pd.DataFrame.to_parquet, "read_parquet('rows.parquet')"),
    "jsonl": (
        200_000,
        partial(pd.DataFrame.to_json, orient="records", lines=True, date_format="iso"),
        "read_json('rows.jsonl', lines=True)",
    ),
    "xlsx": (
        50_000,
        partial(pd.DataFrame.to_excel, index=False),
        "read_excel('rows.xlsx', engine='calamine')",
    ),
}


def command_shapes() -> None:
    """Whole processes, on files with text ids."""
    program, times = str(Path(sys.executable).with_name("spark-fairrank")), {}
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        for suffix, rows in [("csv", 3000), *((name, own[0]) for name, own in _FILES.items())]:
            _, write, read = _FILES[suffix]
            write(SHAPES["text ids"](rows), Path(folder, file := f"rows.{suffix}"))
            commands = {"pandas reads it": [sys.executable, "-c", f"import pandas; pandas.{read}"]}
            commands |= {
                n: [program, *own.split(), "--input", file] for n, own in _COMMANDS.items()
            }
            times[f"{rows:,} {suffix}"] = {
                n: seconds(partial(run, own)) for n, own in commands.items()
            }
    show_grid("The command line", times)
