"""Each group's figures in a disparity, as every output lists them."""

from typing import Any

import numpy as np

from spark_fairrank.analyses.disparity.comparisons import Comparisons
from spark_fairrank.analyses.disparity.findings import Findings
from spark_fairrank.evidence.groups import Group
from spark_fairrank.figures.reference import P_VALUE
from spark_fairrank.stats.intervals import Estimate
from spark_fairrank.stats.means import Means, estimates

Record = dict[str, Any]


def sizes_of(group: Group) -> Record:
    return {name: getattr(group, name) for name in ("name", "key", "rows", "weight", "share")}


def raw_figures(inputs: Comparisons) -> dict[str, list[Estimate]]:
    raw, favoured, z = inputs.raw, inputs.favoured, inputs.level.critical()
    found = {
        "mean": estimates(raw.values, raw.mean_ends(z)),
        "difference": estimates(raw.differences, raw.difference_ends(z)),
    }
    if inputs.settings.of_decisions:
        found["reference_ratio"] = estimates(favoured.ratios, favoured.ratio_ends(z))
    return found


def group_records(found: Findings) -> list[Record]:
    """A group that is not known has its size and its mean, and is compared with no other."""
    inputs = found.inputs

    def tests(means: Means, prefix: str = "") -> dict[str, Any]:
        errors, p_values = means.standard_errors, means.p_values(inputs.level)
        return {f"{prefix}standard_error": errors, f"{prefix}p_value": p_values}

    columns: dict[str, Any] = raw_figures(inputs) | tests(inputs.raw)
    if inputs.shares:
        columns["p_value"] = P_VALUE.compute(inputs.shares)
    if adjusted := inputs.adjusted:
        ends = adjusted.difference_ends(inputs.level.critical())
        columns["adjusted_difference"] = estimates(adjusted.differences, ends)
        columns |= tests(adjusted, "adjusted_")
        columns["explained"] = inputs.raw.differences - adjusted.differences
    others = {name: raw_figures(own) for name, own in inputs.by_estimator().items()}

    def record(position: int, group: Group) -> Record:
        own = {name: values[position] for name, values in columns.items()}
        if group.key is None:
            blank = {n: Estimate() if isinstance(v, Estimate) else np.nan for n, v in own.items()}
            own = blank | {"mean": own["mean"]}
        if adjusted:
            parts = (
                np.full(len(found.controls), np.nan)
                if np.isnan(own["explained"])
                else found.explained[position]
            )
            own["explained_by"] = dict(
                zip(found.settings.control_cols, parts.tolist(), strict=True)
            )
        for estimator, figures in others.items():
            own[estimator] = {name: values[position] for name, values in figures.items()}
        return sizes_of(group) | own

    return [record(*each) for each in enumerate(found.grouping.listed)]
