"""The repeatable draw behind the coin and the sample. Model format 1 fixes it: never change it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import xxhash

from spark_fairrank.core.rows.xxh64 import Texts, Words, xxh64
from spark_fairrank.core.scores.table import Floats, Ints


def spark_hash(parts: Iterable[str | bytes]) -> int:
    """XXH64 chained over UTF-8 texts: Spark's ``xxhash64`` of the same columns, unsigned."""
    state = 42
    for part in parts:
        data = part.encode("utf-8", "replace") if isinstance(part, str) else part
        state = xxhash.xxh64_intdigest(data, seed=state)
    return state


def draw_prefix(purpose: str, seed: int) -> str:
    """Hashed ahead of the id, so that being sampled says nothing about a row's coin."""
    return f"{purpose}:{seed}"


def draw(purpose: str, seed: int, id_texts: Iterable[str]) -> float:
    """A number in [0, 1) that depends on nothing but its arguments."""
    return _as_share(spark_hash((draw_prefix(purpose, seed), *id_texts)))


def draws(purpose: str, seed: int, columns: Sequence[Texts]) -> Floats:
    """The ``draw`` of each row of these columns."""
    return _as_share(_spark_hashes(draw_prefix(purpose, seed), columns))


CLUSTER_PREFIX = "cluster"


def cluster_hashes(columns: Sequence[Texts]) -> Ints:
    """The low bits, which are all that buckets and masks read."""
    return _spark_hashes(CLUSTER_PREFIX, columns).view(np.int64) & 0xFFFFFFFF


def _spark_hashes(prefix: str, columns: Sequence[Texts]) -> Words:
    state = np.full(len(columns[0].offsets) - 1, spark_hash([prefix]), dtype=np.uint64)
    for column in columns:
        state = xxh64(column, state)
    return state


def _as_share(hashed: Any) -> Any:
    return (hashed >> 11) * 2.0**-53
