"""Turns a file's bytes into text."""

import codecs
import re

from charset_normalizer import from_bytes

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.notices import warn

_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "compressed with gzip. Give it a name that ends in .gz",
    b"PAR1\x15": "a Parquet file. Set --input-format parquet",
}
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Left to guess at UTF-16 that has no mark, the library takes some Western files for Chinese.
_BY_FIRST_NUL = {0: "utf-16-be", 1: "utf-16-le"}
# Words of another script, or UTF-8 in part, which as Windows-1252 would split a group in two.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


def decode(data: bytes, source: str, *, fix: str, encoding: str | None = None) -> tuple[str, str]:
    """The text and Python's name for its encoding. ``fix`` ends the message if it is unclear."""
    for magic, kind in _NOT_TEXT.items():
        if data.startswith(magic):
            raise FairRankError(f"{source} is {kind}.")
    encoding = encoding or _BY_FIRST_NUL.get(data.find(0))
    if encoding and not data.startswith(_MARKS):
        try:
            return data.decode(encoding), codecs.lookup(encoding).name.removesuffix("-sig")
        except (LookupError, UnicodeError) as error:
            raise FairRankError(f"{source} is not {encoding} text: {error}. {fix}") from None
    # Rows of figures and codes look garbled to the library, so it is given no sample to judge.
    found = from_bytes(
        data, 1, 1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if found is None or (found.encoding == "cp1252" and _NOT_WESTERN.search(data)):
        raise FairRankError(f"{source} is not UTF-8, UTF-16 or Windows-1252 throughout. {fix}")
    if found.encoding == "cp1252":
        warn(
            "guessed_encoding",
            f"{source} is not UTF-8, so it is read as Windows-1252. If accents look wrong: {fix}",
        )
    return str(found), codecs.lookup(found.encoding).name


def single_byte_table(encoding: str) -> dict[str, str] | None:
    """What turns text read as Latin-1 into this encoding's; None if characters span bytes."""
    decoder = codecs.getincrementaldecoder(encoding)
    characters = [decoder("replace").decode(bytes([byte])) for byte in range(256)]
    if not all(characters):
        return None
    return {chr(byte): meant for byte, meant in enumerate(characters) if meant != chr(byte)}
