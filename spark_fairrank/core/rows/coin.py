"""The repeatable draw behind the coin and the sample. Model format 1 fixes it: never change it."""

from collections.abc import Iterable

import xxhash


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
    return (spark_hash((draw_prefix(purpose, seed), *id_texts)) >> 11) * 2.0**-53


CLUSTER_PREFIX = "cluster"


def cluster_hash(texts: Iterable[str]) -> int:
    """The low bits, which are all that buckets and masks read."""
    return spark_hash((CLUSTER_PREFIX, *texts)) & 0xFFFFFFFF
