"""A stable sort that costs about a third of ``numpy.argsort``, and far less than ``lexsort``.

numpy sorts plain integers with vector instructions. So each row becomes one integer: its code, then
as many leading bits of its value as fit, then its position.

This module is sent to the executors by value, so it may import no library but numpy.
"""

import numpy as np

# With fewer rows, making the integers takes longer than sorting.
_FEW_ROWS = 500


def sort(values: np.ndarray, codes: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of the rows by code and then by value, and the values in that order.

    Values are int64, or float64 without NaN. Codes count from 0. Ties keep their order.
    """
    place_bits = len(values).bit_length()
    room = 63 - place_bits - (0 if codes is None else int(codes.max(initial=0)).bit_length())
    if len(values) < _FEW_ROWS or room < 1:
        order = np.lexsort([values] if codes is None else [values, codes])
        return order, values[order]
    packed, is_rounded = _leading_bits(values, room)
    if codes is not None:
        packed |= np.left_shift(codes, room, dtype=np.int64)
    packed <<= place_bits
    packed |= np.arange(len(values), dtype=np.min_scalar_type(-len(values)))
    packed.sort()
    order = packed & ((1 << place_bits) - 1)
    in_order = values.take(order)
    if is_rounded and len(at := _misplaced(packed, in_order, place_bits)):
        mended = at[np.lexsort([in_order[at], packed[at] >> place_bits])]
        order[at], in_order[at] = order[mended], in_order[mended]
    return order, in_order


def spans(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return every position from each start to just before its stop."""
    sizes = stops - starts
    return np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)


def _leading_bits(values: np.ndarray, room: int) -> tuple[np.ndarray, bool]:
    """Return integers of so many bits that rise with the values, and whether any bits were lost."""
    if values.dtype.kind == "f":
        # Adding zero turns -0.0 into 0.0.
        keys = (values + 0.0).view(np.int64)
        if keys.min() < 0:
            keys ^= (keys >> 63) & np.iinfo(np.int64).max
    else:
        keys = values.astype(np.int64)
    low, high = int(keys.min()), int(keys.max())
    lost = max((high - low).bit_length() - room, 0)
    # The difference may wrap round, and is right once read without a sign.
    keys -= low
    keys.view(np.uint64)[:] >>= np.uint64(lost)
    return keys, lost > 0


def _misplaced(packed: np.ndarray, values: np.ndarray, place_bits: int) -> np.ndarray:
    """Return the positions of the runs whose values differ only in bits that were lost."""
    falls = np.flatnonzero(values[1:] < values[:-1])
    runs = packed[falls] >> place_bits
    firsts = np.unique(runs[runs == packed[falls + 1] >> place_bits]) << place_bits
    lasts = firsts | ((1 << place_bits) - 1)
    return spans(np.searchsorted(packed, firsts), np.searchsorted(packed, lasts, "right"))
