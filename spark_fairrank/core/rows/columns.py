"""Finding columns by name, the same way in Spark and pandas."""

from collections.abc import Iterable, Sequence

from spark_fairrank.core.errors import FairRankError, listing, suggest


def find_column(name: str, available: Sequence[str], setting: str) -> int:
    """The position of a column: an exact match, or else the only one in another letter case."""
    matches = [i for i, column in enumerate(available) if column == name] or [
        i for i, column in enumerate(available) if column.casefold() == name.casefold()
    ]
    if not matches:
        hint = suggest(name, available) if available else "The input has no columns."
        raise FairRankError(f"There is no column {name!r} ({setting}). {hint}")
    if len(matches) > 1:
        raise FairRankError(
            f"{setting} {name!r} could be any of the columns "
            f"{listing(available[i] for i in matches)}. Rename or drop all but one."
        )
    return matches[0]


def has_column(name: str, available: Iterable[str]) -> bool:
    return name.casefold() in {column.casefold() for column in available}


def is_present(name: str, available: Sequence[str]) -> bool:
    """As a column, or as what may be a field of one."""
    return has_column(name, available) or has_column(name.partition(".")[0], available)


def check_outputs_are_new(outputs: Iterable[str], available: Sequence[str]) -> None:
    for name in outputs:
        if has_column(name, available):
            raise FairRankError(
                f"The input already has a column {name!r}. Drop it, or choose another name with "
                "outputCol, probabilityCol or predictionCol."
            )
