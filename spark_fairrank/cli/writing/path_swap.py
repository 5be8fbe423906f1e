"""Replaces a directory by writing beside it and renaming."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from spark_fairrank.cli.filesystem import shown
from spark_fairrank.core.errors import FairRankError, warn
from spark_fairrank.spark.storage import file_errors, hadoop_path, literal_glob, rename


class PathSwap:
    """Works in ``.NAME.fairrank-ID`` beside the target: Spark's readers skip names with a dot."""

    def __init__(self, spark: Any, path: str) -> None:
        self._path = spark._jvm.org.apache.hadoop.fs.Path
        self._system, self._target = hadoop_path(spark, path)
        self._prefix = f".{self._target.getName()}.fairrank-"

    def recover(self) -> None:
        """Puts the earlier output back if a run was killed between its two renames."""
        for work in self._work_directories():
            self._restore(work)

    def is_taken(self) -> bool:
        if not self._system.exists(self._target):
            return False
        is_directory = self._system.isDirectory(self._target)
        return not is_directory or self._system.listStatusIterator(self._target).hasNext()

    def write(self, write_to: Callable[[str], None]) -> None:
        leftovers = self._work_directories()
        for leftover in leftovers:
            self._discard(leftover)
        work = self._path(self._target.getParent(), self._prefix + uuid.uuid4().hex)
        claim, draft = work.suffix("/claim"), work.suffix("/new")
        with file_errors(f"Cannot write {shown(self._target.toString())}"):
            self._system.create(claim).close()
        try:
            write_to(draft.toString())
            # A later run deletes this directory as a leftover, and tasks then refill it in part.
            if not self._system.exists(claim):
                raise FairRankError(
                    f"Another run began to write {self._target.toString()}, so this one stopped. "
                    "Run one at a time."
                )
            if self._system.exists(self._target):
                rename(self._system, self._target, work.suffix("/earlier"))
            rename(self._system, draft, self._target)
        finally:
            with suppress(Exception):
                self._restore(work)
                self._discard(work)
        for leftover in leftovers:
            self._system.delete(leftover, True)

    def _is_halfway(self, work: Any) -> bool:
        return all(self._system.exists(work.suffix(part)) for part in ("/earlier", "/new"))

    def _restore(self, work: Any) -> None:
        if self._is_halfway(work) and not self._system.exists(self._target):
            rename(self._system, work.suffix("/earlier"), self._target)

    def _discard(self, work: Any) -> None:
        """Where a rename is a copy it can stop halfway, and leave the only earlier output here."""
        if self._is_halfway(work):
            self._system.delete(work.suffix("/claim"), False)
            warn(f"A swap stopped halfway. Earlier output is in {shown(work.toString())}/earlier.")
        else:
            self._system.delete(work, True)

    def _work_directories(self) -> list[Any]:
        parent = self._target.getParent()
        if not self._system.exists(parent):
            return []
        glob = self._path(f"{literal_glob(parent.toString())}/{literal_glob(self._prefix)}*")
        return [status.getPath() for status in self._system.globStatus(glob) or ()]
