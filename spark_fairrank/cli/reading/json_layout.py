"""Tells JSON Lines from one JSON array, and words what is wrong with either."""

import json
from collections.abc import Collection, Mapping

from spark_fairrank.cli.disk import Disk, Head, shown
from spark_fairrank.cli.encoding import UNICODE, decode
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.columns import is_present

_HEAD_BYTES = 4 * 2**20
_SHAPE_FIX = "Write one JSON object a line, or one array of objects, in UTF-8."


def sniff_json(
    disk: Disk, glob: str, files: list[str], given: Mapping[str, str]
) -> tuple[Head, bool]:
    """The start of the first file that has any content, and whether it holds an array."""
    for key in ("mode", "columnnameofcorruptrecord", "samplingratio"):
        if key in given:
            raise FairRankError(
                f"The JSON option {key} cannot be set: every record is checked, and a bad one is "
                "always refused. Remove the option."
            )
    heads = (disk.head(file, _HEAD_BYTES) for file in files)
    head = next((head for head in heads if head.data.strip()), None)
    if head is None:
        raise FairRankError(f"{glob} is empty, so it has no columns. Export it again.")
    return head, _is_array(head, given.get("encoding"))


def _is_array(head: Head, named: str | None) -> bool:
    """Only the brackets matter here, so a named encoding is left to Spark."""
    text, found = decode(head.data, UNICODE) or (head.data.decode("latin-1"), "another encoding")
    text = text.strip()
    first_line, _, rest = text.partition("\n")
    is_array = text.startswith("[") and not (rest and _value_end(first_line))
    if not (named or found == "utf-8" or (is_array and found.startswith("utf"))):
        raise FairRankError(f"{head.path} is not UTF-8. Save it as UTF-8.")
    return is_array


def _value_end(text: str) -> int:
    """Where the JSON value that starts the text ends; 0 if there is no whole value."""
    try:
        return json.JSONDecoder().raw_decode(text)[1]
    except (ValueError, RecursionError):
        return 0


def check_keys_are_columns(path: str, keys: list[str], wanted: Collection[str]) -> None:
    """For records whose values are all objects.

    Their keys may be people's names, which the error for a missing column would list.
    """
    if keys and not any(is_present(name, keys) for name in wanted):
        raise FairRankError(f"{path} holds an object of objects. {_SHAPE_FIX}")


def place_in_text(line: int, column: int | None = None) -> str:
    return f", on line {line}{f' at column {column}' if column else ''},"


def corrupt_record(file: str, place: str) -> FairRankError:
    return FairRankError(f"{shown(file)}{place} has a corrupt record. {_SHAPE_FIX}")
