"""The result of an audit."""

import copy
import json
import platform
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np
import pandas as pd

from spark_fairrank.auditing import notebook, words
from spark_fairrank.auditing.by_column import by_column
from spark_fairrank.auditing.document import (
    column_document,
    document_of,
    flattened,
    rows_of,
    segment_document,
    view_of,
)
from spark_fairrank.auditing.figures.reference import P_VALUE, REFERENCE_RATIO
from spark_fairrank.auditing.findings import Findings, find, warn_about
from spark_fairrank.auditing.frontier import frontier_of
from spark_fairrank.auditing.gate import Gate, check_judged, judge, record_of
from spark_fairrank.auditing.intervals import Estimate
from spark_fairrank.auditing.levelling import levelled
from spark_fairrank.auditing.request import Request
from spark_fairrank.auditing.segments import Segments, text_of
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, count_of, warn_by_segment
from spark_fairrank.core.files import PathLike, text_or_file
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.rows.screening import UNKNOWN_GROUP, is_known
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.version import __version__
from spark_fairrank.methods.protocol import FrontierPoint

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Audit:
    """Fairness figures with intervals. With a model they are those after it; None is undefined."""

    def __init__(
        self, data: Tabulation, request: Request, versions: dict[str, str], is_segment: bool = False
    ) -> None:
        wanted, keys = request.settings.reference_group, list(filter(is_known, data.table.groups))
        if wanted and not is_segment:
            request = replace(request, reference=checks.group_among(keys, "referenceGroup", wanted))
        self._as_read, self._request = data, request
        partly_known = (
            key for key in {*data.table.groups, *(r.key for r in data.lost)} if None in key
        )
        self._data = data.renamed(dict.fromkeys(partly_known, UNKNOWN_GROUP))
        self._findings = find(self._data, request)
        self._parts: dict[GroupKey, Audit | None] = {
            key: Audit(part, request.in_segment(key), versions, is_segment=True) if part else None
            for key, part in data.segments.items()
        }
        ours = {"spark-fairrank": __version__, "python": platform.python_version()}
        self._versions = ours | {"numpy": np.__version__} | versions
        if not is_segment:
            warn_about(self._findings)
            parts = self.segments.items()
            warn_by_segment((key, str(d)) for key, part in parts for d in part._findings.doubts)

    @property
    def segments(self) -> dict[tuple[str, ...], "Audit"]:
        """With ``segmentCols``, the audit of each segment, by its values as canonical texts."""
        return {key: part for key, part in self._parts.items() if part}

    @property
    def _segments(self) -> Segments:
        return {key: part._findings if part else None for key, part in self._parts.items()}

    @property
    def auc(self) -> float | None:
        return jsonable(self._findings.now.figures["auc"].value)

    @property
    def xauc_gap(self) -> float | None:
        return jsonable(self._findings.now.figures["xauc_gap"].value)

    @property
    def prf_gap(self) -> float | None:
        return jsonable(self._findings.now.figures["prf_gap"].value)

    @property
    def figures(self) -> dict[str, dict[str, float | None]]:
        """Every overall figure by name, as ``{"value": ..., "low": ..., "high": ...}``."""
        return jsonable(self._findings.now.figures)

    @cached_property
    def levelled(self) -> "Audit":
        """The audit with the groups that the model pooled as one. Without any, it is this one."""
        done = self._findings.levelled_from
        findings = None if done else levelled(self._data, self._request, self._findings)
        parts = {key: part and part.levelled for key, part in self._parts.items()}
        if findings is None and parts == self._parts:
            return self
        result = copy.copy(self)
        result._findings, result._parts = findings or self._findings, parts
        vars(result).pop("_frontier", None)
        return result

    def gate(
        self,
        fail_above: Mapping[str, float] | None = None,
        fail_below: Mapping[str, float] | None = None,
    ) -> Gate:
        """Judge figures against limits, such as ``fail_above={"xauc_gap": 0.02}``.

        With ``segmentCols`` it passes when every segment does.
        """
        return judge(self._findings, self._segments, fail_above or {}, fail_below or {})

    @cached_property
    def _frontier(self) -> list[FrontierPoint] | None:
        # It takes many fits, so only the full document and the report pay for it.
        return frontier_of(self._findings)

    def _checked(self, gate: Gate | None) -> Gate | None:
        if gate is not None:
            if not isinstance(gate, Gate):
                raise FairRankError(
                    f"gate must be what Audit.gate returns, not {type(gate).__name__}."
                )
            judged = self.levelled if gate._levelled else self
            check_judged(gate, judged._findings, judged._segments)
        return gate

    def to_dict(self, *, gate: Gate | None = None) -> Json:
        """With a ``gate`` of this audit, the document also holds its limits and verdicts."""
        rest: Json = {"versions": self._versions, "frontier": self._frontier}
        if columns := by_column(self._as_read, self._request):
            rest["by_column"] = {column.name: column_document(column) for column in columns}
        if self._parts:
            rest["segments"] = [segment_document(*part) for part in self._segments.items()]
        if self.levelled._findings is not self._findings:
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
        """A row for each group, and with ``segmentCols`` for each group of each segment.

        A figure's interval is in the columns ``*_low`` and ``*_high``. A segment's own figures
        start with ``segment_``.
        """
        rows = [] if self._parts else rows_of(self._findings)
        for key, part in self.segments.items():
            own, names = rows_of(part._findings), self._findings.settings.segment_cols
            values = {n: text for n, text in zip(names, key, strict=True) if n not in own[0]}
            figures = flattened(part._findings.now.figures, "segment_")
            rows += [values | {"segment": group_name(key)} | row | figures for row in own]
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
        before: Mapping[str, Estimate] = found.before.figures if found.before else {}
        if before:
            lines.append(f"{'':20}{'before':29}after")
        for name, estimate in found.now.figures.items():
            lines.append(f"{name:20}{before.get(name, '')!s:{29 if before else 1}}{estimate}")
        if found.settings.reference_group:
            lines += _against_reference(found)
        lines += map(str, found.doubts)
        return "\n  ".join(lines + (text_of(found, self._segments) if self._parts else []))

    @overload
    def to_html(self, *, gate: Gate | None = None) -> str: ...
    @overload
    def to_html(self, path: PathLike, *, gate: Gate | None = None) -> None: ...
    def to_html(self, path: PathLike | None = None, *, gate: Gate | None = None) -> str | None:
        """A report in one self-contained page, written or returned as by ``to_json``."""
        return text_or_file(self._page(self._checked(gate)), path)

    def _page(self, gate: Gate | None = None) -> str:
        page = notebook.report_module("page", "The HTML report")
        joined = self.levelled._findings
        judged = self.levelled if gate is not None and gate._levelled else self
        return page.render_page(
            self._findings,
            self._frontier,
            self._versions,
            gate,
            None if joined is self._findings else joined,
            judged._segments,
            by_column(self._as_read, self._request),
        )

    def _repr_html_(self) -> str | None:
        try:
            return notebook.report_module("page", "The HTML report").embedded(self._page())
        except FairRankError:
            return None

    def plot(self) -> "Figure":
        """The figures with their intervals, or the main ones across segments, for matplotlib."""
        drawings = notebook.report_module("for_notebooks", "A plot")
        return drawings.audit_figure(self._findings, self._segments)

    def __repr__(self) -> str:
        return self.to_text()


def _against_reference(found: Findings) -> list[str]:
    lines = [f"{'':20}{'reference_ratio':29}p_value"]
    for group, ratio, p in zip(
        found.groups, found.now[REFERENCE_RATIO], found.now[P_VALUE], strict=True
    ):
        lines.append(f"{group.name:19} {ratio!s:29}{words.p_value(p)}")
    return lines
