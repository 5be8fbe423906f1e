"""A CSV text's quotes. Arrow knows one way to write them, and reads any misplaced one silently."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from spark_fairrank.cli.failures import STRAY_QUOTE
from spark_fairrank.cli.reading.csv_faults import OPEN_QUOTE
from spark_fairrank.cli.reading.csv_layout import Layout


def _literal(character: str) -> str:
    """An ASCII character, in a pattern of Python's or Arrow's."""
    return f"\\x{ord(character):02x}" if character else ""


def standardised(text: str, layout: Layout, comment: str) -> str:
    """With quotes doubled, and with no padding or comments. Every line keeps its number."""
    escape = "" if layout.escape == layout.quote else _literal(layout.escape)
    if not (escape or comment or layout.padded_left):
        return text
    quote, ends = _literal(layout.quote), f"{_literal(layout.separator)}\r\n"
    start, end = f"(?<![^{ends}])", f"(?![^{ends}])"
    pad = "[" + " \t".replace(layout.separator, "") + "]"
    left, right = (f"{pad}*+" * own for own in (layout.padded_left, layout.padded_right))
    escaped = f"|{escape}." if escape else ""
    inner = f"(?:[^{quote}{escape}]++|{quote}{quote}{escaped})*+"
    choices = {
        f"(?<![^\r\n]){_literal(comment)}[^\r\n]*": comment,
        f"{start}{left}{quote}(?P<inner>{inner}){quote}{right}{end}": quote,
        f"{start}{pad}++": left,
        f"{pad}++{end}": right,
    }
    sequence = re.compile(f"{escape}([{quote}{escape}])") if escape else None

    def rewritten(found: re.Match[str]) -> str:
        if found.lastgroup is None:
            return ""
        value = found["inner"]
        if sequence:
            value = sequence.sub(lambda own: own[1] * (1 + (own[1] == layout.quote)), value)
        return f"{layout.quote}{value}{layout.quote}"

    pattern = "|".join(choice for choice, applies in choices.items() if applies)
    return re.sub(pattern, rewritten, text, flags=re.DOTALL) if pattern else text


def misplaced_quote(text: str, layout: Layout) -> tuple[int, str] | None:
    """Where the first field with a bad quote starts in a standardised text, and its fault."""
    if not layout.quote or layout.quote not in text:
        return None
    quote, ends = _literal(layout.quote), f"{_literal(layout.separator)}\r\n"
    quoted = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}"
    field = f"(?:{quoted}|[^{quote}{ends}][^{ends}]*)?"
    fields = f"(?:{field}[{ends}])*"
    # Arrow's patterns are many times quicker, and Python's can say where they stop.
    whole = pa.array([text], pa.large_string())
    if pc.match_substring_regex(whole, rf"\A{fields}{field}\z")[0].as_py():
        return None
    sound = re.match(fields.replace("*", "*+"), text)
    place = sound.end() if sound else 0
    is_closed = re.compile(quoted.replace("*", "*+")).match(text, place)
    return place, STRAY_QUOTE if is_closed else OPEN_QUOTE
