"""Values that differ, and that a person would take for the same."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher

# One letter in a word of seven is under it. "male" against "female" is over.
_MOST_UNLIKE = 0.15


def looks(text: str) -> str:
    """Drop what a reader would not notice: case, spaces, width, and how an accent is stored."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return " ".join("".join(c for c in plain if unicodedata.category(c) != "Cf").split())


def misspelt(absent: Iterable[str], present: Iterable[str]) -> tuple[str, str] | None:
    """Return a listed value that is absent, with one that is present and looks like it."""
    others = sorted(present)
    pairs = ((listed, other) for listed in absent for other in others)
    return next((pair for pair in pairs if _is_near(*map(looks, pair))), None)


def _is_near(first: str, second: str) -> bool:
    # Codes such as tier1 and tier2, or A+ and A-, differ by design.
    if any(re.findall(mark, first) != re.findall(mark, second) for mark in (r"\d+", r"[-+]$")):
        return False
    first, second = (re.sub(r"[\W_]", "", text) or text for text in (first, second))
    is_shuffled = len(first) > 3 and sorted(first) == sorted(second)
    return is_shuffled or SequenceMatcher(None, first, second).ratio() >= 1 - _MOST_UNLIKE
