"""Small files on the local disk, written so that a failure leaves the earlier file whole."""

import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from spark_fairrank.core.errors import FairRankError

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike, most: int) -> bytes:
    """At most ``most`` bytes, so that a huge file given by mistake is never read whole."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return file.read(most)
    except OSError as error:
        raise FairRankError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def write_text(path: PathLike, text: str) -> None:
    if "://" in str(path):
        raise FairRankError(f"Cannot write {path} without Spark. Give a path on the local disk.")
    target = Path(os.path.realpath(os.path.expanduser(path)))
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


def text_or_file(
    text: str, path: PathLike | None, write: Callable[[PathLike, str], None] = write_text
) -> str | None:
    """As pandas does: write to the path or, without one, return the text."""
    if path is None:
        return text
    write(path, text)
    return None
