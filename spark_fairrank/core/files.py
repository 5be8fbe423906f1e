"""Reads and writes models, reports and configs, whatever the scheme of their path."""

import os
import re
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from spark_fairrank.core.errors import FairRankError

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


def read_bytes(path: PathLike, most: int) -> bytes:
    """At most ``most`` bytes, so that a huge file given by mistake is never read whole."""
    if (local := local_path(path)) is None:
        from spark_fairrank.spark import storage

        return storage.read_bytes(os.fspath(path), most)
    try:
        with open(local, "rb") as file:
            return file.read(most)
    except OSError as error:
        raise FairRankError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def write_text(path: PathLike, text: str) -> None:
    """Writes a draft and renames it, so that a failure leaves the earlier file whole."""
    if (local := local_path(path)) is None:
        from spark_fairrank.spark import storage

        storage.write_text(os.fspath(path), text)
        return
    target = Path(os.path.realpath(local))
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise FairRankError(f"Cannot write {path}: {error.strerror}. Check the path.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def text_or_file(text: str, path: PathLike | None) -> str | None:
    """As pandas does: write to the path or, without one, return the text."""
    if path is None:
        return text
    write_text(path, text)
    return None
