"""What the rules for reading and writing ask of a file system. Globs are Hadoop's."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from spark_fairrank.runtime.paths import literal_glob

# The reader options that choose files and partitions, whatever the format.
LISTING_OPTIONS = ("basepath", "recursivefilelookup")
_TABLE_LOGS = {"_delta_log": "delta", ".hoodie": "hudi"}
_BRACES = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Head:
    """The first bytes of a file, decompressed."""

    uri: str
    data: bytes
    whole: bool

    @classmethod
    def of(cls, uri: str, data: bytes, whole: bool) -> "Head":
        end = len(data)
        # No character is cut in two: in every encoding, one ends after two plain bytes.
        while not (whole or data[max(end - 2, 0) : end].isascii()):
            end = max(end - 4, 0)
        return cls(uri, data[:end], whole)

    @property
    def path(self) -> str:
        return shown(self.uri)


def shown(path: str) -> str:
    """A path that a disk listed, as its user would write it."""
    return re.sub("^file:/+", "/", path)


def is_one_local_folder(*paths: str) -> bool:
    if not all(map(os.path.isdir, paths)):
        return False
    one, other = map(os.stat, paths)
    # A second mount of a network disk has another device number.
    is_remounted = (one.st_ino, one.st_mtime_ns) == (other.st_ino, other.st_mtime_ns)
    return os.path.samestat(one, other) or is_remounted


def without_braces(glob: str) -> list[str]:
    found = _BRACES.search(glob)
    if not found:
        return [glob]
    choices = (glob[: found.start()] + one + glob[found.end() :] for one in found[1].split(","))
    return [expanded for choice in choices for expanded in without_braces(choice)]


class Disk(ABC):
    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def resolve(self, path: str) -> str:
        """The path in full, with its scheme, and with links followed."""

    def for_reader(self, path: str) -> str:
        """The path as this disk's other methods should be given it."""
        return self.resolve(path)

    @abstractmethod
    def first_file(self, glob: str) -> str | None:
        """Any one data file at or under a path or glob."""

    @abstractmethod
    def is_one_folder(self, one: str, other: str, file: str) -> bool:
        """Whether nothing tells two folders apart. ``file`` is a path inside the second."""

    @abstractmethod
    def list_files(self, glob: str, options: Mapping[str, str]) -> list[str]:
        """The files that a reader with these options takes, in order."""

    @abstractmethod
    def partition_names(
        self, glob: str, files: Sequence[str], options: Mapping[str, str]
    ) -> list[str]:
        """The columns that such a reader takes from the names of directories."""

    @abstractmethod
    def has_content(self, files: list[str]) -> bool: ...

    @abstractmethod
    def head(self, path: str, most: int) -> Head: ...

    @abstractmethod
    def read(self, file: str, most: int) -> bytes:
        """At most so many of the bytes as they are stored."""

    def check_reads_text(self, file: str) -> None:  # noqa: B027
        """Refuses CSV and JSON where their records cannot be checked."""

    def as_glob(self, path: str) -> str:
        """A file that is really named ``scores[1].csv`` wins over what that matches as a glob."""
        literal = literal_glob(path)
        return literal if literal != path and self.exists(path) else path

    def table_format(self, path: str) -> str | None:
        """The format of a directory whose log, not its listing, says which files count."""
        found = (name for log, name in _TABLE_LOGS.items() if self.exists(f"{path}/{log}"))
        return next(found, None)
