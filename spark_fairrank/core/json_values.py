"""Results as JSON can hold them."""

import math
from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass
from typing import Any

import numpy as np

# A document at the edge: on its way to a user or a file.
Json = dict[str, Any]


def optional(default: Any = None) -> Any:
    """A dataclass field that JSON has only when it is set, so that earlier documents stay."""
    return field(default=default, metadata={"optional": True})


def jsonable(value: Any) -> Any:
    """A value in JSON's own types, with None for what is undefined."""
    if is_dataclass(value):
        items = ((declared, getattr(value, declared.name)) for declared in fields(value))
        value = {d.name: item for d, item in items if not (d.metadata and item == d.default)}
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
