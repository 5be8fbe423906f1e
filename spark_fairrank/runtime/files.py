"""Reads and writes models, reports and configs, whatever the scheme of their path."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.runtime import remote_files
from spark_fairrank.runtime.paths import PathLike, local_path


def read_bytes(path: PathLike, most: int) -> bytes:
    """At most ``most`` bytes, so that a huge file given by mistake is never read whole."""
    if (local := local_path(path)) is None:
        return remote_files.read_bytes(os.fspath(path), most)
    try:
        with open(local, "rb") as file:
            return file.read(most)
    except OSError as error:
        raise FairRankError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def write_text(path: PathLike, text: str) -> None:
    """Writes a draft and renames it, so that a failure leaves the earlier file whole."""
    if (local := local_path(path)) is None:
        remote_files.write_text(os.fspath(path), text)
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
