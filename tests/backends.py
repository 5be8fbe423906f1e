"""One way to drive pandas and Spark, so that each kind of input is tested on both."""

import pandas as pd
import pytest

import spark_fairrank
from spark_fairrank import FairRankError, local
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.errors import ROW_ERROR_START
from spark_fairrank.methods.registry import METHODS

SPARK_BACKENDS = ["pandas-ansi-sample", "native-lax-bins"]
PANDAS_TYPES = {"int": "Int32", "bigint": "Int64", "double": "float64", "float": "float32"}


class Local:
    def frame(self, columns):
        """Columns are ``name: (Spark type, values)``."""
        return pd.DataFrame(
            {
                name: pd.Series(list(values), dtype=PANDAS_TYPES.get(kind, object))
                for name, (kind, values) in columns.items()
            }
        )

    def fit(self, method, columns, **settings):
        fit = getattr(local, f"fit_{method}")
        return fit(self.frame(columns), **{"group_cols": ["group"]} | settings)

    def audit(self, columns, **settings):
        return local.audit(self.frame(columns), **{"group_cols": ["group"]} | settings)

    def apply(self, model, columns):
        result = model.transform(self.frame(columns))
        return {name: [None if pd.isna(v) else v for v in result[name].tolist()] for name in result}

    def refuses_row(self, model, columns, match):
        with pytest.raises(FairRankError, match=match):
            self.apply(model, columns)


class Spark:
    def __init__(self, session, **defaults):
        self.session, self.defaults = session, defaults

    def frame(self, columns):
        """As literals, which is much quicker than shipping rows through Python workers."""

        def literal(value, kind):
            text = "NULL" if value is None else f"CAST(X'{str(value).encode().hex()}' AS STRING)"
            return f"CAST({text} AS {kind})"

        cells = [
            [literal(value, kind) for value in values] or [literal(None, kind)]
            for kind, values in columns.values()
        ]
        rows = ", ".join(f"({', '.join(row)})" for row in zip(*cells, strict=True))
        frame = self.session.sql(f"SELECT * FROM VALUES {rows}").toDF(*columns)
        # Coalescing keeps Spark from evaluating the plan on the driver, without generated code.
        return frame.limit(len(next(iter(columns.values()))[1])).coalesce(1)

    def fit(self, method, columns, **settings):
        settings = {"group_cols": ["group"]} | self.defaults | settings
        stage = getattr(spark_fairrank, METHODS[method].stage)
        return stage(**{camel_case(k): v for k, v in settings.items()}).fit(self.frame(columns))

    def audit(self, columns, **settings):
        from spark_fairrank import audit

        settings = {"group_cols": ["group"]} | settings
        return audit(self.frame(columns), **{camel_case(k): v for k, v in settings.items()})

    def apply(self, model, columns):
        result = model.transform(self.frame(columns))
        rows = result.collect()
        return {name: [row[index] for row in rows] for index, name in enumerate(result.columns)}

    def refuses_row(self, model, columns, match):
        with pytest.raises(Exception, match=match) as caught:
            self.apply(model, columns)
        assert ROW_ERROR_START in str(caught.value)
