"""Turns a file's bytes into text."""

import codecs
from collections.abc import Sequence

from charset_normalizer import from_bytes

UNICODE = ("utf_8", "utf_16", "utf_32")
# What a spreadsheet in Western Europe or the Americas saves. Nothing tells it from its neighbours.
WESTERN = "cp1252"


def decode(data: bytes, encodings: Sequence[str]) -> tuple[str, str] | None:
    """The text, and Python's name for the one of the ``encodings`` that it has, if any."""
    # Rows of figures and codes look garbled to the library, so it is given no sample to judge.
    found = from_bytes(
        data, 1, 1, threshold=100, cp_isolation=list(encodings), preemptive_behaviour=False
    ).best()
    return None if found is None else (str(found), codecs.lookup(found.encoding).name)


def single_byte_table(encoding: str) -> dict[str, str] | None:
    """What turns text read as Latin-1 into this encoding's; None if characters span bytes."""
    decoder = codecs.getincrementaldecoder(encoding)
    characters = [decoder("replace").decode(bytes([byte])) for byte in range(256)]
    if not all(characters):
        return None
    return {chr(byte): meant for byte, meant in enumerate(characters) if meant != chr(byte)}
