"""The result of an audit."""

import copy
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, overload

import pandas as pd

from spark_fairrank.auditing.content import Auditor
from spark_fairrank.auditing.gate import Gate, figure_text, judge
from spark_fairrank.auditing.request import Request
from spark_fairrank.core.calibration import Calibration
from spark_fairrank.core.errors import FairRankError, count_of
from spark_fairrank.core.files import PathLike, text_or_file


class Audit:
    """Fairness figures with intervals. With a model they are those after it; None is undefined."""

    def __init__(self, data: Calibration, request: Request, versions: dict[str, str]) -> None:
        self._auditor = Auditor.of(data, request)
        self._content = self._auditor.content(versions)

    @property
    def auc(self) -> float | None:
        return self._content["auc"]

    @property
    def xauc_gap(self) -> float | None:
        return self._content["xauc_gap"]

    @property
    def prf_gap(self) -> float | None:
        return self._content["prf_gap"]

    @property
    def figures(self) -> dict[str, dict[str, float | None]]:
        """Every overall figure by name, as ``{"value": ..., "low": ..., "high": ...}``."""
        return copy.deepcopy(self._content["figures"])

    def gate(
        self,
        fail_above: Mapping[str, float] | None = None,
        fail_below: Mapping[str, float] | None = None,
    ) -> Gate:
        """Judge figures against limits, such as ``fail_above={"xauc_gap": 0.02}``."""
        return judge(self.figures, fail_above or {}, fail_below or {})

    @cached_property
    def _document(self) -> dict[str, Any]:
        # The frontier takes many fits, so only the full document pays for it.
        return self._content | {"frontier": self._auditor.frontier()}

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._document)

    @overload
    def to_json(self) -> str: ...
    @overload
    def to_json(self, path: PathLike) -> None: ...
    def to_json(self, path: PathLike | None = None) -> str | None:
        """Write ``to_dict()`` to a file on this machine or, without a path, return the text."""
        return text_or_file(json.dumps(self._document, indent=1, allow_nan=False) + "\n", path)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each group. A figure's interval is in the columns ``*_low`` and ``*_high``."""
        rows = []
        for group in self._content["groups"]:
            row = {"group": group["name"]}
            for name, value in group.items():
                if isinstance(value, dict) and "value" in value:
                    row |= {
                        name: value["value"],
                        f"{name}_low": value["low"],
                        f"{name}_high": value["high"],
                    }
                elif name not in ("name", "key", "roc", "calibration"):
                    row[name] = value
            rows.append(row)
        return pd.DataFrame(rows)

    def to_text(self) -> str:
        content, before = self._content, self._content["before"]
        groups = count_of(sum(group["key"] is not None for group in content["groups"]), "group")
        level = f"{100 * content['settings']['confidence']:g}%"
        lines = [f"Audit of {count_of(content['rows'])} in {groups}, with {level} intervals"]
        if content["unknown_group_rows"]:
            lines.append(
                f"  {count_of(content['unknown_group_rows'])} with no group: not in any gap"
            )
        lines += [
            f"  {count_of(n)} left out: invalid {why}" for why, n in content["left_out"].items()
        ]
        if before:
            lines.append(f"  {'':20}{'before':29}after")
        for name, figure in content["figures"].items():
            earlier = (
                figure_text(before["figures"][name]) if before and name in before["figures"] else ""
            )
            lines.append(f"  {name:20}{earlier:{29 if before else 1}}{figure_text(figure)}")
        return "\n".join(lines)

    @overload
    def to_html(self) -> str: ...
    @overload
    def to_html(self, path: PathLike) -> None: ...
    def to_html(self, path: PathLike | None = None) -> str | None:
        """A report in one self-contained page, written or returned as by ``to_json``."""
        return text_or_file(self._page(), path)

    def _page(self) -> str:
        try:
            from spark_fairrank.report.page import render_page
        except ModuleNotFoundError as error:
            raise FairRankError(
                f"The HTML report needs {error.name}. Install this package with the extra [report]."
            ) from None
        return render_page(self._document)

    def _repr_html_(self) -> str | None:
        try:
            page = self._page()
        except FairRankError:
            return None
        from spark_fairrank.report.page import embedded

        return embedded(page)

    def __repr__(self) -> str:
        return self.to_text()
