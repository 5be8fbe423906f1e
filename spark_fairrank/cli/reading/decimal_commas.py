"""Numbers written as 0,75 in the columns that the stages read as numbers."""

import re
from collections.abc import Collection, Mapping, Sequence

from spark_fairrank.core.errors import FairRankError

WITH_COMMA = r"^[ \t]*[-+]?[0-9]*,[0-9]+(?:[eE][-+]?[0-9]+)?[ \t]*$"
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
WITH_POINT = r"\.[0-9]"


def uses_decimal_commas(samples: Sequence[Mapping[str, str]], names: Collection[str]) -> bool:
    """``samples`` hold each column's first values, a line each."""
    found = [
        (name, value.strip())
        for sample in samples
        for name in names
        for value in re.findall(WITH_COMMA, sample.get(name.casefold(), ""), re.MULTILINE)
    ]
    if found and all(_COULD_BE_THOUSANDS.fullmatch(value) for _, value in found):
        name, value = found[0]
        raise FairRankError(
            f"Column {name!r} holds {value!r}, where the comma may mark decimals or thousands. "
            "Set --decimal comma, or export the numbers without thousands separators."
        )
    return bool(found)


def mixed_marks(name: str) -> tuple[str, str]:
    """The words before and after a value with a point, among decimal commas."""
    return (
        f"Column {name!r} holds ",
        " in data with decimal commas, where a point may mark thousands. "
        "Export the numbers with one decimal mark and no thousands separators.",
    )
