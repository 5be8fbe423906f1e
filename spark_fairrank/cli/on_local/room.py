"""How large an input may be, to be worked on in this process."""

from spark_fairrank.cli.failures import NeedsSpark
from spark_fairrank.cli.on_local.disk import LocalDisk
from spark_fairrank.core.limits import usable_memory

# Bytes of memory at a command's peak: for a byte of CSV or JSON, and in Parquet or ORC for a value
# and for a byte that it takes in Arrow.
PER_TEXT_BYTE, PER_VALUE, PER_ARROW_BYTE = 16, 80, 3


class Room:
    """Half of the memory, or any amount if the user has chosen to do without Spark."""

    def __init__(self, is_limited: bool) -> None:
        self._left = usable_memory() / 2 if is_limited else float("inf")

    def check(self, size: float) -> None:
        if size > self._left:
            raise NeedsSpark(
                "the input is large for this machine's memory", "try --run-on local all the same"
            )

    def take(self, size: float) -> None:
        self.check(size)
        self._left -= size

    def text_of(self, disk: LocalDisk, file: str) -> bytes:
        """Only unpacking a file tells its size."""
        chunks = []
        for chunk in disk.chunks(file):
            self.take(PER_TEXT_BYTE * len(chunk))
            chunks.append(chunk)
        return b"".join(chunks)
