"""Results as JSON can hold them."""

import math
from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np

# A document at the edge: on its way to a user or a file.
Json = dict[str, Any]
_PLAIN = {str, int, bool, type(None)}


def optional(default: Any = None) -> Any:
    """A dataclass field that JSON has only when it is set, so that earlier documents stay."""
    return field(default=default, metadata={"optional": True})


def jsonable(value: Any) -> Any:
    """A value in JSON's own types, with None for what is undefined."""
    kind: Any = type(value)
    if kind is float:
        return value if math.isfinite(value) else None
    if kind in _PLAIN:
        return value
    if kind is dict:
        return {key: jsonable(item) for key, item in value.items()}
    if (declared := _fields_of(kind)) is not None:
        items = ((name, getattr(value, name), unset) for name, unset in declared)
        return {
            name: jsonable(item) for name, item, unset in items if not (unset and item == unset[0])
        }
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(jsonable, value))
    return jsonable(dict(value)) if isinstance(value, Mapping) else value


@cache
def _fields_of(kind: Any) -> list[tuple[str, list[Any]]] | None:
    """For a dataclass: each field's name, with its default if JSON leaves that out."""
    if not is_dataclass(kind):
        return None
    return [(own.name, [own.default] if own.metadata else []) for own in fields(kind)]
