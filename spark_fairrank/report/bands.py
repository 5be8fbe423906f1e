"""A threshold rule's bands, read from its sentence so that the plot shows just what is written."""

import math
import re
from typing import NamedTuple

_ACTION = re.compile(r"(reject|accept)(?: ([\d.]+)%)?")
_LOW_END = re.compile(r"(?:from|above) (\S+)")
_HIGH_END = re.compile(r"(?:below|up to) (\S+)")


class Band(NamedTuple):
    low: float
    high: float
    chance: float


def bands_of(sentence: str) -> list[Band]:
    """From the lowest scores to the highest."""
    phrases = sentence.split(", ")
    bands = sorted(_band(phrase) for phrase in phrases if not phrase.endswith("in between"))
    if len(bands) < len(phrases):
        bands.insert(1, Band(bands[0].high, bands[1].low, _chance(phrases[-1])))
    return bands


def _band(phrase: str) -> Band:
    low, high = _LOW_END.search(phrase), _HIGH_END.search(phrase)
    return Band(
        float(low[1]) if low else -math.inf, float(high[1]) if high else math.inf, _chance(phrase)
    )


def _chance(phrase: str) -> float:
    action = _ACTION.match(phrase)
    assert action, phrase
    return float(action[2]) / 100 if action[2] else float(action[1] == "accept")
