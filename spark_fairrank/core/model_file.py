"""The model file: one JSON document, checked in full on load. docs/model-file.md describes it."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.json_values import jsonable
from spark_fairrank.core.limits import MAX_GROUPS, check_model_size
from spark_fairrank.core.model import FORMAT_VERSION, FittedModel, GroupRecord
from spark_fairrank.core.rules import Rule, ScoreMap, ThresholdRule
from spark_fairrank.core.settings import SETTINGS_BY_METHOD, FitSettings, ThresholdSettings
from spark_fairrank.core.table import Floats
from spark_fairrank.core.text import GroupKey

FORMAT_NAME = "spark-fairrank"


def dumps(model: FittedModel) -> str:
    document = _document(model)
    document["checksum"] = _checksum(document)
    # A line for each section, group and rule, so that a reviewer can read and diff the file.
    lines = []
    for name, section in document.items():
        if isinstance(section, list):
            body = "[\n  " + ",\n  ".join(json.dumps(item) for item in section) + "\n ]"
        else:
            body = json.dumps(section)
        lines.append(f' "{name}": {body}')
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    check_model_size(len(text), "The fitted model")
    return text


def checksum(model: FittedModel) -> str:
    """The SHA-256 that the model's file carries."""
    return _checksum(_document(model))


def _checksum(document: dict[str, Any]) -> str:
    text = json.dumps(_numbers_as_floats(document), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _numbers_as_floats(value: Any) -> Any:
    """Tools that reformat JSON write 1.0 as 1, which must not count as an edit."""
    if isinstance(value, dict):
        return {key: _numbers_as_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is float else _numbers_as_floats(item) for item in value]
    return float(value) if type(value) is int and abs(value) <= 2**53 else value


def _document(model: FittedModel) -> dict[str, Any]:
    return {
        "format": FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "library_version": model.library_version,
        "method": model.settings.method,
        "parameters": model.settings.to_mapping(),
        "summary": model.summary,
        "groups": [jsonable({"key": key, **vars(record)}) for key, record in model.groups.items()],
        "rules": [_rule_document(rule) for rule in model.rules],
        "fallback": _rule_document(model.fallback),
    }


def _rule_document(rule: Rule) -> dict[str, list[float]]:
    if isinstance(rule, ScoreMap):
        return {"scores": rule.scores.tolist(), "fair_scores": rule.fair_scores.tolist()}
    return {"cuts": rule.cuts.tolist(), "probabilities": rule.probabilities.tolist()}


def loads(data: bytes | str, source: str, method: str | None = None) -> FittedModel:
    """Parse a model file. ``source`` names it in errors; ``method`` is the kind expected."""
    check_model_size(len(data), source)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise FairRankError(
            f"{source} is not a whole JSON document ({error}). It may be cut short: "
            "copy or fit the model again."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise FairRankError(f"{source} is not a spark-fairrank model file. Check the path.")
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise FairRankError(
            f"{source} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade spark-fairrank."
        )
    try:
        model = _model_from(document)
    except (FairRankError, RecursionError) as error:
        raise FairRankError(
            f"{source} is damaged: {error} Restore it from a copy, or fit the model again."
        ) from None
    if method is not None and model.settings.method != method:
        raise FairRankError(
            f"{source} holds a model of the method {model.settings.method!r}, not {method!r}. "
            "Load it with the other class, or with load(), which takes both."
        )
    return model


def _model_from(document: dict[str, Any]) -> FittedModel:
    _entry(document, "format_version", checks.whole(1, FORMAT_VERSION))
    method = _entry(document, "method", checks.one_of(*SETTINGS_BY_METHOD))
    settings = SETTINGS_BY_METHOD[method].from_mapping(_entry(document, "parameters", _of(dict)))
    rules = tuple(_rule_from(entry, settings) for entry in _entry(document, "rules", _of(list)))
    entries = _entry(document, "groups", _of(list))
    groups = dict(_group_from(entry, settings, len(rules)) for entry in entries)
    _require(len(groups) == len(entries), "a group is listed twice.")
    _require(2 <= len(groups) <= MAX_GROUPS, f"it must have 2 to {MAX_GROUPS:,} groups.")
    model = FittedModel(
        settings,
        groups,
        rules,
        _rule_from(_entry(document, "fallback", _of(dict)), settings),
        _entry(document, "summary", _of(dict)),
        _entry(document, "library_version", _of(str)),
    )
    content = {name: value for name, value in document.items() if name != "checksum"}
    _require(
        _entry(document, "checksum", _of(str)) == _checksum(content),
        "its checksum does not match, so it was changed after it was saved.",
    )
    return model


def _rule_from(entry: Any, settings: FitSettings) -> Rule:
    if not isinstance(settings, ThresholdSettings):
        x, y = _entry(entry, "scores", _numbers), _entry(entry, "fair_scores", _numbers)
        _require(len(x) == len(y), "a map has more or fewer scores than fair_scores.")
        _require(_rises(x) and _rises(y), "the knots of a map are out of order.")
        return ScoreMap(x, y)
    cuts, chances = _entry(entry, "cuts", _numbers), _entry(entry, "probabilities", _numbers)
    _require(len(chances) == len(cuts) + 1, "a rule needs one probability more than it has cuts.")
    _require(_rises(settings.sign * cuts), "the cuts of a rule are out of order.")
    _require(((chances >= 0) & (chances <= 1)).all(), "a probability is not between 0 and 1.")
    in_order = settings.allow_flip or (np.diff(chances) >= 0).all()
    _require(in_order, "the probabilities of a rule are out of order.")
    plain_cuts = settings.randomize or np.isin(chances, (0, 1)).all()
    _require(plain_cuts, "a rule has a coin toss although randomize is false.")
    return ThresholdRule(cuts, chances, settings.sign)


def _group_from(entry: Any, settings: FitSettings, rules: int) -> tuple[GroupKey, GroupRecord]:
    key = _entry(entry, "key", checks.group)
    _require(len(key) == len(settings.group_cols), "a group key does not fit group_cols.")
    readers: dict[str, checks.Check] = {
        "rule": checks.whole(0, rules - 1),
        "rows": checks.whole(1),
        "effective_rows": checks.number(1),
        "positive_weight": checks.number(0),
        "negative_weight": checks.number(0),
        "marks": lambda name, value: tuple(_numbers(name, value).tolist()),
    }
    readers["shares_below_marks"] = readers["marks"]
    record = GroupRecord(*(_entry(entry, f.name, readers[f.name]) for f in fields(GroupRecord)))
    _require(len(record.marks) == len(record.shares_below_marks), "a group's marks lack shares.")
    return key, record


def _entry(parent: Any, name: str, check: checks.Check) -> Any:
    _require(isinstance(parent, dict) and name in parent, f"{name!r} is missing.")
    return check(repr(name), parent[name])


def _of(kind: type) -> Callable[[str, Any], Any]:
    def check(name: str, value: Any) -> Any:
        _require(isinstance(value, kind), f"{name} is of the wrong type.")
        return value

    return check


def _numbers(name: str, values: Any) -> Floats:
    numeric = isinstance(values, list) and all(
        type(value) in (int, float) and abs(value) <= 1.7976931348623157e308 for value in values
    )
    _require(numeric, f"{name} is not a list of finite numbers.")
    return np.array(values, dtype=float)


def _rises(values: Floats) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise FairRankError(problem)
