"""Sizes past which the library refuses to work. docs/inputs.md gives the reasons."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from spark_fairrank.core.errors import FairRankError

MAX_GROUPS = 1_000
MAX_DP_CELLS = 12_000_000_000
MAX_SAMPLE_SIZE = 50_000_000
MAX_MODEL_BYTES = 64 * 2**20

_BYTES_PER_SAMPLED_ROW = 250
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_memory() -> float:
    """Bytes that this process may use: the least of the machine's, container's and own limit."""
    limits = [float("inf")]
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def check_sample_fits(sample_size: int, fetchable_rows: float) -> None:
    most = min(usable_memory() / _BYTES_PER_SAMPLED_ROW, fetchable_rows)
    if sample_size > most:
        raise FairRankError(
            f"sampleSize={sample_size:,} is too large: the driver's memory and "
            f"spark.driver.maxResultSize allow about {int(most):,} rows. "
            "Lower it, or set sampleSize=0 to count every row into bins."
        )


def check_group_count(count: int, columns: tuple[str, ...]) -> None:
    if count > MAX_GROUPS:
        raise FairRankError(
            f"groupCols {list(columns)} make more than {MAX_GROUPS:,} groups, which is the limit. "
            "Is one of them an id or a continuous value? Leave it out, or put it into bands."
        )


def check_model_size(size: int, source: str) -> None:
    if size > MAX_MODEL_BYTES:
        raise FairRankError(
            f"{source} is over the limit of {MAX_MODEL_BYTES // 2**20} MB for a model file. "
            "If it is a model, fit it with a lower maxKnots."
        )
