"""A threshold rule in words, to the digits that matter."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.rows.canonical import exact_text
from spark_fairrank.core.scores.table import Floats

# Bands whose chances are this close read as one.
_ALIKE = 0.01


class Verb(NamedTuple):
    do: str
    done: str
    doing: str


def verb_for(selected: object, adverse: object) -> Verb:
    if adverse:
        return (
            Verb("flag", "flagged", "flagging")
            if selected
            else Verb("clear", "cleared", "clearing")
        )
    word = "accept" if selected else "reject"
    return Verb(word, f"{word}ed", f"{word}ing")


def rule_text(
    cuts: Floats, chances: Floats, sign: float, marks: Sequence[float], adverse: bool
) -> str:
    bands, kept = [[chances[0]]], []
    for cut, chance in zip(cuts, chances[1:], strict=True):
        first = bands[-1][0]
        if chance == first or (chance % 1 and first % 1 and abs(chance - first) < _ALIKE):
            bands[-1].append(chance)
        else:
            bands.append([chance])
            kept.append(cut)
    texts = [_rounded(cut, kept, marks, sign) for cut in kept]
    actions = [action(band, adverse) for band in bands]
    steps = dict.fromkeys([len(kept), *range(len(kept))])
    phrases = [f"{actions[step]} {scores_in(step, texts, sign)}" for step in steps]
    if len(kept) == 1:
        # Whoever is not selected is rejected, which goes without saying.
        return phrases[0] if chances[0] == 0 else f"{phrases[0]}, otherwise {actions[0]}"
    if len(kept) == 2:
        phrases[-1] = f"{actions[1]} in between"
    return ", ".join(phrases)


def action(chances: Sequence[float], adverse: bool) -> str:
    """With enough digits to tell the chance from 0% and 100%."""
    chance = (min(chances) + max(chances)) / 2
    verb = verb_for(chance, adverse).do
    if chance in (0, 1):
        return verb
    digits = max(math.ceil(-math.log10(100 * min(chance, 1 - chance))), 1)
    percents = [f"{100 * each:.{digits}f}".rstrip("0").rstrip(".") for each in (chance, *chances)]
    return f"{verb} {'about ' if len(set(percents)) > 1 else ''}{percents[0]}%"


def scores_in(step: int, cuts: Sequence[str], sign: float) -> str:
    """The scores that meet exactly this many cuts."""
    meets, misses = ("from", "below") if sign > 0 else ("up to", "above")
    words = [f"{meets} {cuts[step - 1]}"] if step else []
    words += [f"{misses} {cuts[step]}"] if step < len(cuts) else []
    return " and ".join(words) or "at any score"


def _rounded(cut: float, cuts: Sequence[float], marks: Sequence[float], sign: float) -> str:
    """To three digits or its units. It has more where it would otherwise move halfway to another
    cut, by a hundredth of the decile of scores that it is in, or past a whole score."""
    limits = [abs(other - cut) / 2 for other in cuts if other != cut]
    if len(deciles := np.unique(marks)) > 1:
        at = np.clip(np.searchsorted(deciles, cut) - 1, 0, len(deciles) - 2)
        limits.append(np.diff(deciles)[at] / 100)
    tries = (float(f"{cut:.{digits}g}") for digits in range(max(3, len(f"{abs(cut):.0f}")), 17))
    near = (x for x in tries if abs(x - cut) < min(limits, default=np.inf))
    return exact_text(next((x for x in near if np.ceil(sign * x) == np.ceil(sign * cut)), cut))
