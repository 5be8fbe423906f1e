"""Replaces a directory by writing beside it and renaming."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.spark.storage import hadoop_path, literal_glob, rename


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
        for leftover in self._work_directories():
            self._system.delete(leftover, True)
        work = self._path(self._target.getParent(), self._prefix + uuid.uuid4().hex)
        claim, draft = work.suffix("/claim"), work.suffix("/new")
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
            # If the earlier output cannot be put back, it stays here for the next run to recover.
            with suppress(Exception):
                self._restore(work)
                self._system.delete(work, True)

    def _restore(self, work: Any) -> None:
        earlier = work.suffix("/earlier")
        unfinished = self._system.exists(earlier) and self._system.exists(work.suffix("/new"))
        if unfinished and not self._system.exists(self._target):
            rename(self._system, earlier, self._target)

    def _work_directories(self) -> list[Any]:
        parent = self._target.getParent()
        if not self._system.exists(parent):
            return []
        glob = self._path(f"{literal_glob(parent.toString())}/{literal_glob(self._prefix)}*")
        return [status.getPath() for status in self._system.globStatus(glob) or ()]
