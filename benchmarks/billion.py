"""A billion generated rows through both models, with each engine, on a 2 GB heap."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pyspark.sql import functions

from benchmarks.data import spark_scores
from benchmarks.measure import resident_megabytes, show, watching
from benchmarks.tables import Bench, fitted_models


def _family_megabytes(pid: int) -> float:
    """This process, its JVM and the JVM's Python workers."""
    total = 0.0
    with suppress(OSError):
        total = resident_megabytes(pid)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                total += sum(
                    _family_megabytes(int(child)) for child in children.read_text().split()
                )
    return total


def _run(bench: Bench, models: dict[str, Any], rows: int) -> tuple[float, float, float]:
    """Nanoseconds a row, peak MB, and the most that a group's rate is off its fitted one."""
    frame = spark_scores(bench.spark, rows, first_id=10**10)
    for model in models.values():
        frame = model.transform(frame)
    rates = frame.groupBy("group", "label").agg(
        functions.avg("fair_decision"), functions.avg("fair_score")
    )
    with watching(lambda: _family_megabytes(os.getpid()), 1.0) as memory:
        start = time.perf_counter()
        results = rates.collect()
        elapsed = time.perf_counter() - start
    fitted = models["FairThresholds"].summary["after"]["groups"]
    error = max(
        abs(rate - fitted[group]["tpr" if label else "fpr"]) for group, label, rate, _ in results
    )
    return elapsed / rows * 1e9, max(memory), error


def billion(bench: Bench) -> None:
    models = fitted_models(bench.table("balanced"), sampleSize=0)
    for engine in ("native", "pandas"):
        chosen = {name: model.copy().setEngine(engine) for name, model in models.items()}
        _run(bench, chosen, 10_000_000)
        small, large = _run(bench, chosen, 100_000_000), _run(bench, chosen, 1_000_000_000)
        detail = f"{large[0]:.0f} ns / {small[0]:.0f} ns"
        show(
            f"{engine}: time a row, 1,000,000,000 rows / 100,000,000",
            large[0] / small[0],
            detail,
            most=1.2,
        )
        show(
            f"{engine}: peak memory, likewise",
            large[1] / small[1],
            f"{large[1]:.0f} MB / {small[1]:.0f} MB",
            most=1.1,
        )
        show(f"{engine}: largest error of a group's TPR or FPR", large[2], most=0.001)
