"""Plain text in which no name from the data can start a line, or send the terminal a code."""

import re
from collections.abc import Iterable

# Control codes, line breaks, lone surrogates and marks that would reverse the text around a name.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def without_invisible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def joined(lines: Iterable[str], indent: str = "  ") -> str:
    """Each item as one line, whatever it holds. All but the first are indented."""
    return f"\n{indent}".join(map(visible, lines))
