"""The content of an audit, as one document. docs/audit.md describes its fields."""

import platform
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_fairrank.auditing import adjustment
from spark_fairrank.auditing.decisions import overall_share, selection_rates, selection_sums
from spark_fairrank.auditing.drift import drift
from spark_fairrank.auditing.request import Request
from spark_fairrank.auditing.view import AuditedScores
from spark_fairrank.core.calibration import Calibration
from spark_fairrank.core.errors import warn
from spark_fairrank.core.explain import rule_sentences
from spark_fairrank.core.json_values import jsonable
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.model_file import checksum
from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.screening import UNKNOWN_GROUP, warn_if_reversed
from spark_fairrank.core.settings import ThresholdSettings
from spark_fairrank.core.table import Floats
from spark_fairrank.core.text import group_name
from spark_fairrank.core.version import __version__


@dataclass(frozen=True)
class Auditor:
    data: Calibration
    request: Request
    scores: AuditedScores

    @classmethod
    def of(cls, data: Calibration, request: Request) -> "Auditor":
        return cls(
            data,
            request,
            AuditedScores(list(data.table.groups), data.table.parts, request.settings),
        )

    def content(self, versions: dict[str, str]) -> dict[str, Any]:
        """With a model, the top level is what holds after it."""
        table, model = self.data.table, self.request.model
        view = self.scores.view(self._selection(self.scores))
        warn_if_reversed(view["figures"]["auc"]["value"], self.request.settings)
        if self.scores.known.sum() < 2:
            warn(
                f"groupCols {list(self.request.settings.group_cols)} hold fewer than two groups, "
                "so every gap is undefined. Check groupCols and any filter on the input."
            )
        before = about_model = None
        if model is not None:
            adjust = self._decided if model.decides else self._mapped
            before, view, about_model = adjust(model, view)
            self._describe(model, view, about_model)
        unknown = table.groups.get(UNKNOWN_GROUP)
        return jsonable(
            {
                **{name: view["figures"][name]["value"] for name in ("auc", "xauc_gap", "prf_gap")},
                "rows": sum(group.rows for group in table.parts),
                "unknown_group_rows": unknown.rows if unknown else 0,
                "left_out": self.data.left_out,
                "binned": not table.exact,
                **view,
                "before": before,
                "model": about_model,
                "settings": self.request.settings.to_mapping(),
                "versions": {
                    "spark-fairrank": __version__,
                    "python": platform.python_version(),
                    "numpy": np.__version__,
                    **versions,
                },
            }
        )

    def _over_threshold(self, scores: AuditedScores) -> list[Floats] | None:
        settings = self.request.settings
        if settings.threshold is None:
            return None
        return [
            (g.middle >= settings.sign * settings.threshold).astype(float) for g in scores.groups
        ]

    def _selection(self, scores: AuditedScores) -> Floats | None:
        chosen = self._over_threshold(scores)
        return self.data.selection if chosen is None else selection_sums(scores.groups, chosen)

    def _mapped(self, model: FittedModel, before: dict[str, Any]) -> tuple[Any, Any, Any]:
        scores, settings = self.scores, self.request.settings
        maps = [model.rule_for(key).oriented(settings.sign) for key in scores.keys]
        moved = AuditedScores(
            scores.keys, [g.mapped(m) for g, m in zip(scores.groups, maps, strict=True)], settings
        )
        after = moved.view(self._selection(moved))
        changes = []
        for group, score_map in zip(scores.groups, maps, strict=True):
            assert isinstance(score_map, ScoreMap)
            changes.append(
                adjustment.gains_and_losses(
                    group, group.middle, score_map(group.middle), chances=False
                )
                | {"map": adjustment.map_points(group, score_map, settings.sign)}
            )
        aucs = [view["figures"]["auc"]["value"] for view in (before, after)]
        cost = {"measure": "auc", "before": aucs[0], "after": aucs[1], "cost": aucs[0] - aucs[1]}
        blind = {"threshold": settings.threshold, "figures": before["figures"]}
        return before, after, {"cost": cost, "group_blind": blind, "groups": changes}

    def _decided(self, model: FittedModel, given: dict[str, Any]) -> tuple[Any, Any, Any]:
        scores, settings = self.scores, self.request.settings
        groups = scores.groups
        assert isinstance(model.settings, ThresholdSettings) and not isinstance(
            model.fallback, ScoreMap
        )
        fair = [
            model.rule_for(k)(settings.sign * g.middle)
            for k, g in zip(scores.keys, groups, strict=True)
        ]
        blind = [model.fallback(settings.sign * group.middle) for group in groups]
        after, blind_view = (
            scores.view(selection_sums(groups, chances)) for chances in (fair, blind)
        )
        before = given if "selection_rate" in given["figures"] else blind_view
        tossed = selection_sums(groups, [((p > 0) & (p < 1)).astype(float) for p in fair])
        coin_shares = selection_rates(groups, tossed).values
        after["figures"]["coin_share"] = overall_share(groups, tossed, settings.confidence)
        earlier = self._over_threshold(scores) or blind
        changes = [
            adjustment.gains_and_losses(groups[i], earlier[i], fair[i], chances=True)
            | {"coin_share": coin_shares[i], "bands": adjustment.bands(model.rule_for(key))}
            for i, key in enumerate(scores.keys)
        ]
        losses = [
            adjustment.loss_per_row(view, model.settings) for view in (before, after, blind_view)
        ]
        cost = {
            "measure": "loss",
            "before": losses[0],
            "after": losses[1],
            "cost": losses[1] - losses[0],
        }
        alternative = {
            "threshold": next(iter(model.fallback.cuts), None),
            "loss": losses[2],
            "figures": blind_view["figures"],
        }
        return before, after, {"cost": cost, "group_blind": alternative, "groups": changes}

    def _describe(self, model: FittedModel, view: dict[str, Any], about: dict[str, Any]) -> None:
        scores, sentences = self.scores, rule_sentences(model)
        drifts, overall = drift(self.data.table, model, self.request.settings.confidence)
        view["figures"] |= overall
        about["groups"] = [
            {
                "name": name,
                "rule": sentences[name] if key in model.groups else None,
                **change,
                **moved,
            }
            for name, key, change, moved in zip(
                scores.names, scores.keys, about["groups"], drifts, strict=True
            )
        ]
        about |= {
            "method": model.settings.method,
            "sha256": checksum(model),
            "library_version": model.library_version,
            "parameters": model.settings.to_mapping(),
            "summary": model.summary,
            "absent_groups": [group_name(key) for key in model.groups if key not in scores.keys],
        }

    def frontier(self) -> Any:
        model = self.request.model
        if model is None or self.request.settings.label_col is None:
            return None
        return jsonable(adjustment.frontier_on(self.scores, model))
