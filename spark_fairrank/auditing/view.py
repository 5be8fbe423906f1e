"""All the figures for one set of scores and decisions: before a model, after it, or without one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spark_fairrank.auditing.decisions import decision_figures
from spark_fairrank.auditing.intervals import UNDEFINED
from spark_fairrank.auditing.ranking import ranking_figures
from spark_fairrank.auditing.scores import score_figures
from spark_fairrank.core.screening import UNKNOWN_GROUP
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.core.table import Bools, Floats, GroupScores
from spark_fairrank.core.text import GroupKey, group_name, unused_name


class AuditedScores:
    """The figures that depend on the scores alone, to be joined with those of any decision."""

    def __init__(
        self, keys: Sequence[GroupKey], groups: Sequence[GroupScores], settings: AuditSettings
    ) -> None:
        self.keys, self.groups, self._settings = keys, groups, settings
        self.known: Bools = np.array([key != UNKNOWN_GROUP for key in keys])
        unknown = unused_name("(unknown)", map(group_name, keys))
        self.names = [group_name(key) if key else unknown for key in keys]
        self._labelled = settings.label_col is not None
        self._ranking = {
            "figures": dict.fromkeys(("auc", "xauc_gap", "prf_gap"), UNDEFINED),
            "by_group": {},
            "xauc": None,
            "binning_error": None,
        }
        if self._labelled:
            self._ranking = ranking_figures(groups, self.known, settings.confidence)
        self._spread = score_figures(
            groups, self.known, settings.sign, self._labelled, settings.confidence
        )

    def view(self, selection: Floats | None) -> dict[str, Any]:
        sections: list[dict[str, Any]] = [self._ranking, self._spread]
        if selection is not None:
            confidence = self._settings.confidence
            sections.append(
                decision_figures(self.groups, selection, self.known, self._labelled, confidence)
            )
        columns = {
            name: values for section in sections for name, values in section["by_group"].items()
        }
        total = sum(group.total for group in self.groups)
        return {
            "figures": {name: f for section in sections for name, f in section["figures"].items()},
            "groups": [
                {
                    "name": self.names[index],
                    "key": self.keys[index] or None,
                    "rows": group.rows,
                    "weight": group.total,
                    "share": group.total / total,
                    "positive_rate": group.positives / group.total if self._labelled else None,
                    **{name: values[index] for name, values in columns.items()},
                }
                for index, group in enumerate(self.groups)
            ],
            "xauc": self._ranking["xauc"],
            "binning_error": self._ranking["binning_error"],
        }
