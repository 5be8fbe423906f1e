"""Keeps a command from writing over what it reads."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from spark_fairrank.cli.filesystem import FileSystem
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.files import local_path

_PLACE_OPTIONS = {"dbtable", "table", "collection"}
_BRACES = re.compile(r"\{([^{}]*)\}")


def small_file_place(path: str) -> str:
    """Models, reports and configs without a scheme are on the driver, whatever Spark's default."""
    local = local_path(path)
    return path if local is None else f"file:{os.path.realpath(local)}"


def check_apart(disk: FileSystem, flag: str, target: str, places: Iterable[str], what: str) -> None:
    """Refuses a target that is, holds or lies inside one of the places, which may be globs."""
    parts = _parts(disk, target)
    for place in places:
        for pattern in {place, *_without_braces(place)}:
            pairs = zip(parts, _parts(disk, pattern), strict=False)
            if all(part == glob or fnmatchcase(part, glob) for part, glob in pairs):
                raise FairRankError(
                    f"{flag} is, holds or lies inside {what}, {place.removeprefix('file:')}, "
                    f"which is never written over. Choose another {flag}."
                )


def check_options_apart(read: Mapping[str, str], written: Mapping[str, str]) -> None:
    """For a format such as jdbc, whose overwrite drops the table before the input is read."""
    shared = read.keys() & written.keys()
    named = shared & _PLACE_OPTIONS
    deciding = named | (shared & {"url", "database", "keyspace"})
    if named and all(read[key].casefold() == written[key].casefold() for key in deciding):
        raise FairRankError(
            f"--output-option names the input, {written[min(named)]}, which is never written "
            "over. Choose another table."
        )


def _parts(disk: FileSystem, path: str) -> list[str]:
    return disk.resolve(path).rstrip("/").split("/")


def _without_braces(glob: str) -> list[str]:
    found = _BRACES.search(glob)
    if not found:
        return [glob]
    choices = (glob[: found.start()] + one + glob[found.end() :] for one in found[1].split(","))
    return [expanded for choice in choices for expanded in _without_braces(choice)]
