"""The controls as columns of the regression: which of them count, and which are left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.coded_rows import Name
from spark_fairrank.analyses.disparity.least_squares import independent
from spark_fairrank.analyses.disparity.products import Products
from spark_fairrank.checks.reviews import CONTROL_LEFT_OUT, CONTROL_MISSING, CONTROL_NUMBERS_AS_TEXT
from spark_fairrank.core.notices import Notice
from spark_fairrank.core.rows.canonical import parse_number
from spark_fairrank.figures.words import named, percent

# A number is constant if its standard deviation is under this share of its mean.
CONSTANT = 1e-12
_MANY_NUMBERS = 20


class Control(NamedTuple):
    name: str
    # None for a number.
    categories: int | None
    # The share of the weight that has no value.
    missing_share: float
    # Its positions in the products, without any that repeats earlier columns.
    columns: list[int]
    is_constant: bool
    # How many of its categories are spelt as numbers.
    numbers: int


def controls_in(products: Products, names: Sequence[str]) -> list[Control]:
    """Code the controls from centred products. Of two that repeat each other, the first is kept."""
    totals, squares = products.sums[0] / products.sums[0, 0], np.diag(products.sums)
    own: dict[int, dict[Name, int]] = defaultdict(dict)
    for place, name in enumerate(products.names):
        if name[0] in ("number", "missing", "level"):
            own[name[1]][name] = place

    def varying(control: int) -> list[int]:
        places = own[control]
        if (number := ("number", control)) not in places:
            # The heaviest level is the base. Names break ties, whatever order the rows came in.
            order = sorted(places, key=lambda name: (-round(totals[places[name]], 9), str(name)))
            return [places[name] for name in order[1:]]
        spread = np.sqrt(max(squares[places[number]], 0) / products.sums[0, 0])
        varies = spread > CONSTANT * abs(products.centres.get(number, np.inf))
        flag = places.get(("missing", control))
        return [places[number]] * bool(varies) + (
            [flag] if flag and number in products.centres else []
        )

    candidates = list(map(varying, range(len(names))))
    order = np.array([0, *(place for places in candidates for place in places)])
    kept = set(order[independent(products.sums[np.ix_(order, order)])].tolist())
    found = []
    for control, (title, places) in enumerate(zip(names, candidates, strict=True)):
        flag = own[control].get(("missing", control)) or own[control].get(("level", control, None))
        categories = None if ("number", control) in own[control] else len(own[control])
        columns = [place for place in places if place in kept]
        numbers = np.isfinite([parse_number(name[2] or "") for name in own[control] if categories])
        found.append(
            Control(
                title,
                categories,
                float(totals[flag]) if flag else 0.0,
                columns,
                not places,
                int(numbers.sum()),
            )
        )
    return found


def about_controls(controls: Sequence[Control]) -> Iterator[Notice]:
    for control in (each for each in controls if not each.columns):
        why = (
            "has the same value in every row"
            if control.is_constant
            else "repeats the controls before it"
        )
        yield CONTROL_LEFT_OUT.notice(f"The control {control.name!r} {why}, and is left out.")
    for control in (each for each in controls if each.numbers > _MANY_NUMBERS):
        yield CONTROL_NUMBERS_AS_TEXT.notice(
            f"The control {control.name!r} holds {control.numbers:,} different numbers as text, "
            "and each is a category. If they are amounts, convert them to numbers.",
        )
    if lacking := [each for each in controls if each.columns and each.missing_share]:
        most = max(lacking, key=lambda control: control.missing_share)
        yield CONTROL_MISSING.notice(
            f"Some rows have no finite value of {named(each.name for each in lacking)}: at most "
            f"{percent(most.missing_share)}. They are kept, and having no value counts as a "
            "category of its own.",
        )
