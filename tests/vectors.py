"""The test vectors of model format 1, as docs/model-file.md lists them. They can never change."""

import datetime as dt
from decimal import Decimal

import numpy as np

# A value, its Spark type, and its canonical text.
TEXTS = [
    (7, "int", "7"),
    (7, "bigint", "7"),
    (7.0, "double", "7"),
    ("7", "string", "7"),
    ("007", "string", "007"),
    ("7.0", "string", "7.0"),
    (" é\U0001f600", "string", " é\U0001f600"),
    (2**53 + 1, "bigint", "9007199254740993"),
    (-0.0, "double", "0"),
    (1e15, "double", "1000000000000000"),
    (12345678.5, "double", "12345678.5"),
    (-1e-7, "double", "-0.0000001"),
    (np.float32(0.7), "float", "0.7"),
    (float("nan"), "double", None),
    (float("inf"), "double", None),
    (1e19, "double", None),
    (True, "boolean", "true"),
    (Decimal("700.00"), "decimal(9,2)", "700"),
    (Decimal("7.50"), "decimal(9,2)", "7.5"),
    (Decimal("0E-10"), "decimal(20,10)", "0"),
    (Decimal("1.5E-9"), "decimal(20,10)", "0.0000000015"),
    (Decimal(10**30), "decimal(38,0)", "1" + "0" * 30),
    (dt.date(2024, 2, 29), "date", "2024-02-29"),
    (dt.datetime(2024, 2, 29), "timestamp_ntz", "2024-02-29"),
    (dt.datetime(2024, 2, 29, 0, 0, 0, 500000), "timestamp_ntz", "2024-02-29 00:00:00.5"),
    (
        dt.datetime(2024, 2, 29, 14, 30, tzinfo=dt.timezone(dt.timedelta(hours=2))),
        "timestamp",
        "2024-02-29 12:30:00",
    ),
    (None, "string", None),
]

# A seed, an id's texts, and the coin.
COINS = [
    (0, ["7"], 0.7641127017298561),
    (1, ["7"], 0.43532738369196233),
    (0, ["007"], 0.24091015215079115),
    (0, ["9007199254740993"], 0.47950284195525805),
    (0, ["a,b", "c"], 0.009484291647476772),
    (0, ["a", "b,c"], 0.07477954113109819),
    (-5, ["é"], 0.6348116698974088),
]
