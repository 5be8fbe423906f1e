"""Each row's expected outcome: what the reference group gets with the same controls."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.rowwise.bases import OutcomeModel
from spark_fairrank.analyses.disparity.rowwise.overlap import Overlap
from spark_fairrank.analyses.disparity.rowwise.rows import Columns, Controls, Floats, Rows


def smearing_of(rows: Rows, logarithms: Floats) -> float:
    """A mean of logarithms gives too low a mean of amounts. Return the factor that it lacks."""
    amounts, expected = np.exp([rows.outcome, logarithms]) @ rows.mass
    return float(amounts / expected)


class Expectation(NamedTuple):
    model: OutcomeModel
    overlap: Overlap
    # Only for a model of logarithms.
    smearing: float | None

    def __call__(self, rows: Rows) -> Floats:
        found = np.concatenate([self.model(own) for own in rows.chunks(8 * self.model.basis.mains)])
        found = found if self.smearing is None else self.smearing * np.exp(found)
        return np.where(self.overlap(rows), found, np.nan)


class Expected(NamedTuple):
    controls: Controls
    # By segment. None for one with no reference rows.
    parts: list[Expectation | None]

    def __call__(self, columns: Columns) -> Floats:
        """NaN for a row with no like rows. An unseen level or segment is one past the last."""
        segment = columns["segment"].astype(np.int64)
        ones, found = np.ones(len(segment)), np.full(len(segment), np.nan)
        numbers, levels = self.controls.read(columns, segment)
        # The places of the rows travel as their group, which no model reads.
        rows = Rows(
            np.arange(len(ones)), ones, ones, ones, numbers[:0], numbers, levels, None, None
        )
        for own, part in zip(rows.split(segment, len(self.parts)), self.parts, strict=False):
            if part and own.size:
                with np.errstate(all="ignore"):
                    found[own.group] = part(own)
        return found
