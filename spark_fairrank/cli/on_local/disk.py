"""This machine's disk, with files and partitions chosen as Spark chooses them."""

import bz2
import glob as globs
import gzip
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from spark_fairrank.cli.disk import Disk, Head, is_one_local_folder, shown, without_braces
from spark_fairrank.cli.failures import NeedsSpark, corrupt_file
from spark_fairrank.cli.reading.files import COMPRESSED
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.runtime.paths import local_path

_OPENERS: dict[str, Any] = {"": open, ".gz": gzip.open, ".bz2": bz2.open}
_HIDDEN = re.compile(r"\..*|_[^=]*|.*\._COPYING_", re.DOTALL)
_SCHEME = re.compile(r"(?i)^file:(//(localhost)?(?=/))?(/(?=[a-z]:/))?")
_CHUNK_BYTES = 2**24


@contextmanager
def os_errors(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise FairRankError(f"{failure}: {reason}. Check the path and its permissions.") from None


def plain(path: str) -> str:
    """As Python opens it. Hadoop takes a ``file:`` path literally, with no percent escapes."""
    return _SCHEME.sub("", path) if _SCHEME.match(path) else local_path(path) or path


def _uri(path: str) -> str:
    return f"file:/{Path(os.path.abspath(path)).as_posix().lstrip('/')}"


def _matches(glob: str) -> list[str]:
    if os.path.exists(path := plain(glob)) and not re.search(r"[*?\[{]", path):
        return [os.path.abspath(path)]
    # Escaped characters are set aside, so that an escaped brace is not expanded.
    masked = re.sub(r"\\(.)", lambda found: f"\0{ord(found[1])}\0", path)
    patterns = (
        re.sub(
            "\0(\\d+)\0", lambda found: globs.escape(chr(int(found[1]))), own.replace("[^", "[!")
        )
        for own in without_braces(masked)
    )
    found = (own for pattern in patterns for own in globs.glob(pattern, include_hidden=True))
    return sorted(set(map(os.path.abspath, found)))


def _data_under(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        for name in sorted(os.listdir(path)):
            if not _HIDDEN.fullmatch(name):
                yield from _data_under(os.path.join(path, name))
    elif not _HIDDEN.fullmatch(os.path.basename(path)):
        yield path


def _folders_below(base: str, file: str) -> tuple[str, ...]:
    return Path(os.path.relpath(file, base)).parts[:-1]


class LocalDisk(Disk):
    def exists(self, path: str) -> bool:
        return os.path.exists(plain(path))

    def resolve(self, path: str) -> str:
        return _uri(os.path.realpath(plain(path)))

    def first_file(self, glob: str) -> str | None:
        with os_errors(f"Cannot list {shown(glob)}"):
            files = (file for root in _matches(self.as_glob(glob)) for file in _data_under(root))
            return next(map(_uri, files), None)

    def is_one_folder(self, one: str, other: str, file: str) -> bool:
        return is_one_local_folder(plain(one), plain(other))

    def list_files(self, glob: str, options: Mapping[str, str]) -> list[str]:
        return sorted(map(_uri, self._listing(glob, options)[0]))

    def partition_names(
        self, glob: str, files: Sequence[str], options: Mapping[str, str]
    ) -> list[str]:
        return list(self._listing(glob, options)[1])

    def _listing(self, glob: str, options: Mapping[str, str]) -> tuple[set[str], Sequence[str]]:
        """With partitions, the files in those. Otherwise the files that are directly matched."""
        if not (roots := _matches(glob)):
            raise FairRankError(f"Cannot read {glob}: the path does not exist. Check it.")
        if Path(roots[0]).is_fifo():
            raise FairRankError(
                f"{glob} is a pipe, which can be read only once. Save it as a file."
            )
        root_of = {file: root for root in roots for file in _data_under(root)}
        if options.get("recursivefilelookup", "").lower() == "true":
            return set(root_of), ()
        base = options.get("basepath") and os.path.abspath(plain(options["basepath"]))
        if base and not all(Path(root).is_relative_to(base) for root in roots):
            raise FairRankError(f"basePath {base} does not hold {glob}. Name a directory above it.")
        below = {file: _folders_below(base or root, file) for file, root in root_of.items()}
        keyed = {file: folders for file, folders in below.items() if "=" in "".join(folders)}
        if not keyed:
            return {file for file, root in root_of.items() if not _folders_below(root, file)}, ()
        names, *others = {
            tuple(own.partition("=")[0] if "=" in own else "" for own in folders)
            for folders in keyed.values()
        }
        if others or not all(names) or len({base or root_of[file] for file in keyed}) > 1:
            raise NeedsSpark(
                f"the partition directories of {glob} are not all alike",
                "set --input-option recursiveFileLookup=true, which takes no columns from them",
            )
        return set(keyed), names

    def has_content(self, files: list[str]) -> bool:
        return any(map(self.size, files))

    def size(self, file: str) -> int:
        return os.path.getsize(plain(file))

    def head(self, path: str, most: int) -> Head:
        data = b"".join(self.chunks(path, most))
        return Head.of(path, data, len(data) < most)

    def chunks(self, file: str, most: float = float("inf")) -> Iterator[bytes]:
        """The content, decompressed."""
        suffix = found[0] if (found := COMPRESSED.search(file.lower())) else ""
        if suffix not in _OPENERS:
            raise NeedsSpark(f"only Spark unpacks {suffix} files", "unpack the input")
        with _OPENERS[suffix](plain(file), "rb") as stream:
            try:
                while chunk := stream.read(int(min(most, _CHUNK_BYTES))):
                    most -= len(chunk)
                    yield chunk
            except (EOFError, OSError, zlib.error):
                raise FairRankError(corrupt_file(shown(file))) from None

    def read(self, file: str, most: int) -> bytes:
        with open(plain(file), "rb") as stream:
            return stream.read(min(most, self.size(file)))


class LocalPlace:
    """A path that PathSwap can work on."""

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path)

    def __str__(self) -> str:
        return str(self._path)

    @property
    def name(self) -> str:
        return self._path.name

    def __truediv__(self, name: str) -> Self:
        return type(self)(self._path / name)

    def beside(self, name: str) -> Self:
        return type(self)(self._path.parent / name)

    def siblings(self, prefix: str) -> list[Self]:
        found = self._path.parent.glob(f"{globs.escape(prefix)}*")
        return list(map(type(self), found))

    def files(self) -> Iterator[str]:
        return (str(own) for own in chain([self._path], self._path.rglob("*")) if own.is_file())

    def exists(self) -> bool:
        return self._path.exists()

    def is_empty_directory(self) -> bool:
        return self._path.is_dir() and not any(self._path.iterdir())

    def write(self, data: bytes) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_bytes(data)

    def delete(self) -> None:
        if self._path.is_dir():
            shutil.rmtree(self._path)
        else:
            self._path.unlink(missing_ok=True)

    def rename(self, target: Self) -> None:
        self._path.rename(target._path)

    def rename_into(self, target: Self) -> None:
        """The target holds no files."""
        target.delete()
        self.rename(target)
