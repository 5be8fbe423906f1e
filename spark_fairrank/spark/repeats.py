"""How often a model's ids repeat among the audited rows."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import functions

from spark_fairrank.dialects.spark import sql
from spark_fairrank.evidence.scored import Repeats
from spark_fairrank.spark.session import collect
from spark_fairrank.spark.source import Source

# A sample of so many times the root of the rows holds about 1,000 pairs with one id, where ids
# repeat just enough to matter. Up to so many rows, all are counted.
_TIMES_ROOT, _EXACT_ROWS = 100, 200_000


def count_repeats(source: Source, id_cols: Sequence[str], rows: int) -> Repeats:
    ids = source.inputs.texts(id_cols, "idCols")
    keys = {"id": ids, "kind": source.groups, "segment": source.segments}
    hashes = (
        f"xxhash64({', '.join(map(sql.stored_key, own)) or 0}) AS {n}" for n, own in keys.items()
    )
    fraction = min(max(_EXACT_ROWS, _TIMES_ROOT * rows**0.5) / rows, 1.0)
    frame = source.inputs.frame()
    frame = frame.sample(fraction=fraction, seed=0) if fraction < 1 else frame
    named = frame.where(" AND ".join(map(sql.has_text, ids))).selectExpr(*hashes)

    def summed(**terms: str) -> list[Any]:
        return [functions.expr(f"sum({term})").alias(name) for name, term in terms.items()]

    counted = named.repartition("id").groupBy(*keys).agg(*summed(n="1D"))
    by_id = counted.groupBy("id", "kind").agg(*summed(n="n", inside="n * (n - 1) / 2"))
    totals = by_id.groupBy("kind").agg(*summed(n="n", pairs="n * (n - 1) / 2", inside="inside"))
    found = collect(totals, "count repeated ids")[["n", "pairs", "inside"]]
    return Repeats.of(found.to_numpy(dtype=float), fraction)
