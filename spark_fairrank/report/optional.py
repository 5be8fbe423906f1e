"""Loads the parts of the report only when they are used, since their libraries are an extra."""

from importlib import import_module
from types import ModuleType

from spark_fairrank.core.errors import FairRankError


def report_module(name: str, purpose: str) -> ModuleType:
    try:
        return import_module(f"spark_fairrank.{name}")
    except ModuleNotFoundError as error:
        raise FairRankError(
            f"{purpose} needs {error.name}. Install this package with the extra [report]."
        ) from None
