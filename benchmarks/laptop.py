"""``local`` and the command line, against the least that a laptop could do with the same rows."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.data import pandas_scores
from benchmarks.measure import medians, show_ratio
from spark_fairrank import local

ROWS = 2_000_000
LABELLED = {"label_col": "label", "group_cols": ["group"]}
RIVALS = [f"score_{number}" for number in range(5)]


class Race(NamedTuple):
    title: str
    work: Callable[[], object]
    baseline: Callable[[], object]
    most: float


def wide_scores(rows: int) -> pd.DataFrame:
    """Twenty columns, with five groups as text."""
    frame, rng = pandas_scores(rows, groups=5), np.random.default_rng(1)
    log_odds = np.log(frame["score"] / (1 - frame["score"]))
    return frame.assign(
        id=rng.permutation(rows),
        person=rng.integers(rows // 3, size=rows),
        query=np.arange(rows) // 50,
        day=np.datetime64("2026-01-01") + rng.integers(365, size=rows),
        decision=(frame["score"] >= 0.5) * 1,
        **{name: 1 / (1 + np.exp(0.5 * rng.standard_normal(rows) - log_odds)) for name in RIVALS},
        **{f"other_{number}": rng.random(rows) for number in range(7)},
    )


def races(frame: pd.DataFrame) -> Iterator[Race]:
    def audit(**settings: object) -> object:
        return local.audit(frame, **LABELLED, **settings).to_dict()

    def auc(column: str = "score") -> float:
        return roc_auc_score(frame["label"], frame[column])

    at_half = partial(audit, threshold=0.5)
    yield Race("audit, every figure / roc_auc_score", at_half, auc, 0.5)
    yield Race("  with clusters", partial(at_half, cluster_cols=["person"]), auc, 1.2)
    decided = frame[["group", "label", "decision"]]
    yield Race(
        "audit of decisions / groupby",
        lambda: local.audit(decided, **LABELLED, decision_col="decision").to_dict(),
        lambda: decided.groupby(["group", "label"])["decision"].agg(["count", "mean"]),
        1.5,
    )
    knots = np.linspace(0, 1, 64)
    interp = partial(np.interp, frame["score"].to_numpy(), knots, knots**2)
    maps = local.fit_xorder(frame, **LABELLED)
    yield Race("transform, XOrder / numpy.interp", partial(maps.transform, frame), interp, 1)
    with_ids = partial(local.fit_thresholds, frame, **LABELLED, id_cols=["id"])
    yield Race("  thresholds with a coin", partial(with_ids().transform, frame), interp, 2)
    without_ids = partial(local.fit_thresholds, frame, **LABELLED)
    yield Race("fit_thresholds, with ids / without", with_ids, without_ids, 2)
    yield Race(
        "alternatives of 5 scores / 5 calls of roc_auc_score",
        lambda: local.alternatives(
            frame, **LABELLED, score_cols=RIVALS, reference_group="group-4"
        ).to_dict(),
        lambda: list(map(auc, RIVALS)),
        0.5,
    )

    def rank() -> object:
        return frame.groupby("query")["score"].rank(ascending=False)

    in_queries = partial(audit, query_cols=["query"])
    yield Race("audit in queries of 50 / groupby.rank", in_queries, rank, 1.5)
    rerank = partial(local.rerank, frame, group_cols=["group"], query_cols=["query"])
    yield Race("rerank / groupby.rank", partial(rerank, id_cols=["id"]), rank, 1)


def laptop() -> None:
    frame = wide_scores(ROWS)
    for race in races(frame):
        times = medians({"work": race.work, "baseline": race.baseline}, 5)
        show_ratio(race.title, *times.values(), most=race.most)
    # Figures are computed when first read, so each JSON needs an audit of its own.
    audits = []
    times = medians(
        {
            "audit": lambda: audits.append(
                local.audit(frame, **LABELLED, threshold=0.5, segment_cols=["day"])
            ),
            "json": lambda: audits.pop().to_json(),
        },
        3,
    )
    show_ratio("to_json of 365 days / that audit", times["json"], times["audit"], most=1)


def small_file() -> None:
    """Whole processes, so imports count."""
    with tempfile.TemporaryDirectory() as folder:
        pandas_scores(3000, groups=5).to_csv(path := Path(folder) / "scores.csv", index=False)
        audit = [Path(sys.executable).with_name("spark-fairrank"), "audit", "--input", path]
        audit += ["--label-col", "label", "--group-cols", "group", "--threshold", "0.5"]
        read = f"import pandas; print(pandas.read_csv({str(path)!r}).groupby('group').mean())"
        commands = {"audit": audit, "pandas": [sys.executable, "-c", read]}
        run = partial(subprocess.run, check=True, capture_output=True)
        times = medians({name: partial(run, words) for name, words in commands.items()}, 9)
    show_ratio("spark-fairrank audit of 3,000 rows / pandas", *times.values(), most=3)
