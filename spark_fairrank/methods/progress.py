"""A progress bar that appears only once a loop has proved slow."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(steps: Iterable[T], name: str) -> Iterable[T]:
    return tqdm(steps, desc=f"spark-fairrank: {name}", delay=5, mininterval=2, leave=False)
