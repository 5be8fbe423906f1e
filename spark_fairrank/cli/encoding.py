"""Tells how a text file is encoded from its first bytes."""

import codecs
import re

from spark_fairrank.core.errors import FairRankError, warn

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "compressed with gzip. Give it a name that ends in .gz",
    b"PAR1\x15": "a Parquet file. Set --input-format parquet",
}
# Western languages have an accent here and there; other scripts have whole words of high bytes.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")


def decode(
    data: bytes, source: str, *, fix: str, encoding: str | None = None, whole: bool = True
) -> tuple[str, str]:
    """The text and Python's name for its encoding. ``fix`` ends the message if it is unclear."""
    for magic, kind in _NOT_TEXT.items():
        if data.startswith(magic):
            raise FairRankError(f"{source} is {kind}.")
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    known = marked or (_codec_name(encoding) if encoding else _unmarked_utf16(data))
    try:
        return _decode(data, known or "utf-8", whole), known or "utf-8"
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        if known or not _looks_western(data):
            name = (known or "utf-8").upper()
            raise FairRankError(f"{source} is not {name} text, from line {line}. {fix}") from None
    warn(f"{source} is not UTF-8, so it is read as Windows-1252. If accents come out wrong: {fix}")
    return data.decode("cp1252"), "cp1252"


def single_byte_table(encoding: str) -> dict[str, str] | None:
    """What turns text read as Latin-1 into this encoding's; None if characters span bytes."""
    decoder = codecs.getincrementaldecoder(encoding)
    characters = [decoder("replace").decode(bytes([byte])) for byte in range(256)]
    if not all(characters):
        return None
    return {chr(byte): meant for byte, meant in enumerate(characters) if meant != chr(byte)}


def _decode(data: bytes, encoding: str, whole: bool) -> str:
    return codecs.getincrementaldecoder(encoding)().decode(data, whole).removeprefix("\ufeff")


def _codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError:
        raise FairRankError(
            f"There is no encoding {encoding!r}. Name one such as utf-8 or windows-1252."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _unmarked_utf16(data: bytes) -> str | None:
    if re.match(rb"([^\x00]\x00){4}", data):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(\x00[^\x00]){4}", data) else None


def _looks_western(data: bytes) -> bool:
    partly_utf8 = not data.decode("utf-8", "ignore").isascii()
    undefined = "\ufffd" in data.decode("cp1252", "replace")
    return not (partly_utf8 or undefined or _OTHER_SCRIPT.search(data))
