"""Tells a path on this machine's disk from a path on one of Spark's file systems."""

import os
import re
from urllib.parse import unquote

PathLike = str | os.PathLike[str]

# The root of a Databricks volume.
VOLUME = re.compile(r"(?:dbfs:)?(/Volumes(?:/[^/]+){3})")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")


def local_path(path: PathLike) -> str | None:
    """The path on this machine's disk, or None if it names another file system."""
    text = os.fspath(path)
    if (volume := VOLUME.match(text)) and os.path.isdir(volume[1]):
        return text.removeprefix("dbfs:")
    if not _SCHEME.match(text):
        return os.path.expanduser(text)
    if not text.lower().startswith("file:"):
        return None
    plain = re.sub(r"(?i)^file:(//(localhost)?(?=/))?", "", text)
    # Hadoop spells file: paths literally, and everyone else with percent escapes.
    return plain if os.path.exists(plain) else unquote(plain)


def small_file_place(path: str) -> str:
    """Models, reports and configs without a scheme are on the driver, whatever Spark's default."""
    local = local_path(path)
    return path if local is None else f"file:{os.path.realpath(local)}"


def literal_glob(path: str) -> str:
    """Spark reads every path as a glob. This one matches only the path itself."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)
