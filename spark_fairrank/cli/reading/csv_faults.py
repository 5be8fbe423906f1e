"""Which records of a CSV file are skipped, and the words for a bad one, which follow "has"."""

from spark_fairrank.cli.reading.csv_layout import ENCODING_FIX, Layout

# A record's content is its cells joined, without these round it. With none, it is skipped.
BLANKS = " \t\r\n\ufeff"
OPEN_QUOTE = "a quote that is never closed. Close it."


def heading_contents(layout: Layout) -> list[str]:
    """A record with one of these contents repeats the heading, and is skipped."""
    records = (record[: len(layout.names)] for record in layout.heading)
    return [
        "".join(map(str.rstrip, cells) if layout.padded_right else cells).strip(BLANKS)
        for cells in records
    ]


def ragged(layout: Layout) -> str:
    return f"a record without the header's {len(layout.names)} fields. Mend or remove it."


def garbled(layout: Layout) -> str:
    return f"characters that are not {layout.encoding.upper()}. {ENCODING_FIX}"


def twins(name: str) -> str:
    return f"two columns named {name!r} that differ. Rename the one that is not meant."


def place_of_record(file: str, number: int, spans_lines: bool) -> str:
    unit = "in record" if spans_lines else "on line"
    return f"{file}, {unit} {number} (from the top, without empty lines)"
