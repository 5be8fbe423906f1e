"""Keeps a command from writing over the files that it reads, however their paths are spelt.

One directory can have many names: a host has aliases and a default port, and a mount gives it
another prefix. So one file of the input serves as a landmark. If the file system shows that file
under the output's spelling too, the two spellings lead to one place.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from typing import NamedTuple

from spark_fairrank.cli.disk import Disk, shown, without_braces
from spark_fairrank.core.errors import FairRankError

_ROOT = re.compile(r"(?:[^/]+:(?://[^/]*)?)?(?=/|$)")

Names = Sequence[str]


class _Path(NamedTuple):
    """``root`` is such as "hdfs://host:8020/" or "file:/", and empty for a relative path."""

    root: str
    names: Names

    @classmethod
    def of(cls, path: str) -> "_Path":
        root = _ROOT.match(path)
        names = [name for name in path[root.end() if root else 0 :].split("/") if name]
        return cls(f"{root[0]}/" if root else "", names)

    def __str__(self) -> str:
        return self.root + "/".join(self.names)


class _Place(NamedTuple):
    given: str
    # One choice from any braces.
    glob: str
    resolved: _Path


class ReadPlaces:
    """The paths and globs that a run reads. ``what`` names them in errors."""

    def __init__(self, disk: Disk, places: Iterable[str], what: str) -> None:
        self._disk, self._what = disk, what
        # A view lists every file of its tables, and one landmark will do for each table.
        self._by_folder: dict[str, list[_Place]] = defaultdict(list)
        for given in places:
            for glob in dict.fromkeys([given, *without_braces(given)]):
                path = _Path.of(disk.resolve(glob))
                folder = _Path(path.root, [name for name in path.names[:-1] if "=" not in name])
                self._by_folder[str(folder)].append(_Place(given, glob, path))

    def check_apart(self, flag: str, target: str) -> None:
        """Refuses a target that is, holds or lies inside one of the places."""
        if place := self.overlapping(flag, target):
            raise self._refusal(flag, place)

    def check_still_there(self, flag: str) -> None:
        """For when the earlier output is moved aside. A mount can hide that it held the input."""
        for folder, landmark in self._landmarks.items():
            if isinstance(landmark, str) and not self._disk.exists(landmark):
                raise self._refusal(flag, self._by_folder[folder][0].given)

    def overlapping(self, flag: str, target: str) -> str | None:
        spelt = _Path.of(self._disk.resolve(target))
        for places in self._by_folder.values():
            if places[0].resolved.root == spelt.root and (found := _nesting(spelt.names, places)):
                return found
        for folder, places in self._by_folder.items():
            try:
                if found := self._under_another_name(target, self._landmarks[folder], places):
                    return found
            except FairRankError as error:
                raise FairRankError(
                    f"{flag} may be {self._what}, {shown(places[0].given)}, under another name, "
                    f"and the file system cannot say. {error}"
                ) from None
        return None

    @cached_property
    def _landmarks(self) -> dict[str, str | FairRankError | None]:
        """For each folder: one of its files, why it could not be listed, or None if it has none."""
        found: dict[str, str | FairRankError | None] = {}
        for folder, places in self._by_folder.items():
            files = (self._disk.first_file(self._disk.for_reader(place.glob)) for place in places)
            try:
                found[folder] = next(filter(None, files), None)
            except FairRankError as error:
                found[folder] = error
        return found

    def _under_another_name(
        self, target: str, landmark: str | FairRankError | None, places: Sequence[_Place]
    ) -> str | None:
        output = _Path.of(self._disk.for_reader(target))
        if isinstance(landmark, FairRankError) and _nesting(output.names, places):
            raise landmark
        if not isinstance(landmark, str):
            return None
        known = _Path.of(landmark)
        # Suppose in turn that each parent of the output is each parent of the landmark.
        for i, k in product(range(len(output.names) + 1), range(len(known.names))):
            if not (place := _nesting([*known.names[:k], *output.names[i:]], places)):
                continue
            one, other = _Path(output.root, output.names[:i]), _Path(known.root, known.names[:k])
            try:
                if self._disk.is_one_folder(str(one), str(other), "/".join(known.names[k:])):
                    return place
            except FairRankError:
                # Under another prefix, the output's parents may simply be closed to this user.
                if one.names == other.names:
                    raise
        return None

    def _refusal(self, flag: str, place: str) -> FairRankError:
        return FairRankError(
            f"{flag} is, holds or lies inside {self._what}, {shown(place)}, which is never "
            f"written over. Choose another {flag}."
        )


def _nesting(names: Names, places: Iterable[_Place]) -> str | None:
    """The first place whose names start with these, or that these start with."""
    for place in places:
        pairs = zip(names, place.resolved.names, strict=False)
        if all(name == glob or fnmatchcase(name, glob) for name, glob in pairs):
            return place.given
    return None
