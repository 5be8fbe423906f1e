"""One row at a time, and what a warehouse pays for more knots."""

from functools import partial
from timeit import timeit

import duckdb
import numpy as np

from benchmarks.data import pandas_scores
from benchmarks.measure import medians, show, show_ratio
from spark_fairrank import local

_CALLS = 20_000


def one_row() -> None:
    rows = pandas_scores(200_000).assign(id=lambda frame: frame.index)
    ranker = local.fit_xorder(rows, group_cols=["group"], solver="dp", reference_group="group-0")
    decider = local.fit_thresholds(rows, group_cols=["group"], id_cols=["id"])
    tossed = decider.transform(rows).query("0 < fair_probability < 1")
    knots = np.linspace(0, 1, 1024)
    calls = {"interp": partial(np.interp, 0.4, knots, knots)}
    for name, model, row in (
        ("a map of 1,024 knots", ranker, {"score": 0.4, "group": "group-1"}),
        ("a coin toss", decider, tossed[["score", "group", "id"]].to_dict("records")[0]),
    ):
        calls[name] = partial(model.transform_row, row)
    times = medians({name: partial(timeit, call, number=_CALLS) for name, call in calls.items()}, 5)
    baseline = times.pop("interp")
    for name, time in times.items():
        detail = f"{1e6 * time / _CALLS:.1f} µs / {1e6 * baseline / _CALLS:.1f} µs"
        show(f"transform_row / numpy.interp, {name}", time / baseline, detail, most=10)


def warehouse_knots() -> None:
    rows = pandas_scores(2_000_000)
    with duckdb.connect() as connection:
        connection.from_df(rows).create("scores")
        queries = {
            str(knots): local.fit_parity(rows, group_cols=["group"], max_knots=knots).to_sql(
                dialect="duckdb"
            )
            for knots in (16, 1024)
        }

        def run(query: str) -> None:
            connection.execute(f"SELECT sum(fair_score) FROM ({query})").fetchall()

        times = medians({knots: partial(run, query) for knots, query in queries.items()}, 5)
    show_ratio("DuckDB, 1,024 knots / 16 knots", times["1024"], times["16"], most=2)
