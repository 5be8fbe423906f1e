"""The result of an audit."""

import copy
import json
import platform
from collections.abc import Mapping
from functools import cached_property
from typing import overload

import numpy as np
import pandas as pd

from spark_fairrank.auditing.document import document_of, own_figures, view_of
from spark_fairrank.auditing.findings import find, warn_about
from spark_fairrank.auditing.frontier import frontier_of
from spark_fairrank.auditing.gate import Gate, check_judged, judge, record_of
from spark_fairrank.auditing.intervals import Estimate
from spark_fairrank.auditing.levelling import levelled
from spark_fairrank.auditing.request import Request
from spark_fairrank.core.errors import FairRankError, count_of
from spark_fairrank.core.files import PathLike, text_or_file
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.version import __version__
from spark_fairrank.methods.protocol import FrontierPoint


class Audit:
    """Fairness figures with intervals. With a model they are those after it; None is undefined."""

    def __init__(self, data: Tabulation, request: Request, versions: dict[str, str]) -> None:
        self._data, self._request, self._findings = data, request, find(data, request)
        warn_about(self._findings)
        ours = {"spark-fairrank": __version__, "python": platform.python_version()}
        self._versions = ours | {"numpy": np.__version__} | versions

    @property
    def auc(self) -> float | None:
        return self.figures["auc"]["value"]

    @property
    def xauc_gap(self) -> float | None:
        return self.figures["xauc_gap"]["value"]

    @property
    def prf_gap(self) -> float | None:
        return self.figures["prf_gap"]["value"]

    @property
    def figures(self) -> dict[str, dict[str, float | None]]:
        """Every overall figure by name, as ``{"value": ..., "low": ..., "high": ...}``."""
        return jsonable(self._findings.now.figures)

    @cached_property
    def levelled(self) -> "Audit":
        """The audit with the groups that the model pooled as one. Without any, it is this one."""
        findings = (
            None
            if self._findings.levelled_from
            else levelled(self._data, self._request, self._findings)
        )
        if findings is None:
            return self
        result = copy.copy(self)
        result._findings = findings
        vars(result).pop("_frontier", None)
        return result

    def gate(
        self,
        fail_above: Mapping[str, float] | None = None,
        fail_below: Mapping[str, float] | None = None,
    ) -> Gate:
        """Judge figures against limits, such as ``fail_above={"xauc_gap": 0.02}``."""
        return judge(self._findings, fail_above or {}, fail_below or {})

    @cached_property
    def _frontier(self) -> list[FrontierPoint] | None:
        # It takes many fits, so only the full document and the report pay for it.
        return frontier_of(self._findings)

    def _checked(self, gate: Gate | None) -> Gate | None:
        if gate is not None:
            check_judged(gate, self._findings, self.levelled._findings)
        return gate

    def to_dict(self, *, gate: Gate | None = None) -> Json:
        """With a ``gate`` of this audit, the document also holds its limits and verdicts."""
        rest: Json = {"versions": self._versions, "frontier": self._frontier}
        if self.levelled is not self:
            rest["levelled"] = view_of(self.levelled._findings, self.levelled._findings.now)
        if (gate := self._checked(gate)) is not None:
            rest["gate"] = record_of(gate)
        return document_of(self._findings) | jsonable(rest)

    @overload
    def to_json(self, *, gate: Gate | None = None) -> str: ...
    @overload
    def to_json(self, path: PathLike, *, gate: Gate | None = None) -> None: ...
    def to_json(self, path: PathLike | None = None, *, gate: Gate | None = None) -> str | None:
        """Write ``to_dict()`` to a file or, without a path, return the text."""
        text = json.dumps(self.to_dict(gate=gate), indent=1, allow_nan=False)
        return text_or_file(text + "\n", path)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each group. A figure's interval is in the columns ``*_low`` and ``*_high``."""
        rows = []
        for position, group in enumerate(self._findings.groups):
            row: Json = {"group": group.name}
            for name, v in (vars(group) | own_figures(self._findings.now, position)).items():
                if isinstance(v, Estimate):
                    row |= {name: v.value, f"{name}_low": v.low, f"{name}_high": v.high}
                elif name not in ("name", "key", "roc", "calibration", "share_of_first"):
                    row[name] = v
            rows.append(jsonable(row))
        return pd.DataFrame(rows)

    def to_text(self) -> str:
        found = self._findings
        rows, level = count_of(found.table.rows), f"{100 * found.settings.confidence:g}%"
        groups = count_of(sum(group.key is not None for group in found.groups), "group")
        lines = [f"Audit of {rows} in {groups}, with {level} intervals"]
        if found.unknown_group_rows:
            lines.append(f"{count_of(found.unknown_group_rows)} with no group: not in any gap")
        lines += [f"{count_of(n)} left out: invalid {why}" for why, n in found.left_out.items()]
        if found.unlabelled_rows:
            lines.append(
                f"{count_of(found.unlabelled_rows)} with no label: counted where none is needed"
            )
        if found.settings.queries:
            lines.append("Pairs and places are counted inside queries")
        if found.settings.adverse:
            lines.append("Being selected is adverse: ratios are of those not selected")
        before = found.comparison.before.view.figures if found.comparison else {}
        if before:
            lines.append(f"{'':20}{'before':29}after")
        for name, estimate in found.now.figures.items():
            lines.append(f"{name:20}{before.get(name, '')!s:{29 if before else 1}}{estimate}")
        return "\n  ".join([*lines, *map(str, found.doubts)])

    @overload
    def to_html(self, *, gate: Gate | None = None) -> str: ...
    @overload
    def to_html(self, path: PathLike, *, gate: Gate | None = None) -> None: ...
    def to_html(self, path: PathLike | None = None, *, gate: Gate | None = None) -> str | None:
        """A report in one self-contained page, written or returned as by ``to_json``."""
        return text_or_file(self._page(self._checked(gate)), path)

    def _page(self, gate: Gate | None = None) -> str:
        try:
            from spark_fairrank.auditing.report.page import render_page
        except ModuleNotFoundError as error:
            raise FairRankError(
                f"The HTML report needs {error.name}. Install this package with the extra [report]."
            ) from None
        pooled = None if self.levelled is self else self.levelled._findings
        return render_page(self._findings, self._frontier, self._versions, gate, pooled)

    def _repr_html_(self) -> str | None:
        try:
            page = self._page()
        except FairRankError:
            return None
        from spark_fairrank.auditing.report.page import embedded

        return embedded(page)

    def __repr__(self) -> str:
        return self.to_text()
