"""The facts that a command adds to its reports: what it read, and what --where left out."""

import re
from collections.abc import Sequence

from spark_fairrank.cli.backend import Backend
from spark_fairrank.cli.options import Given

# A password before the host, or a signature after the path.
_SECRET = re.compile(r"(?<=://)[^/@:]*:(?!\d+/)[^@]*@|\?\w+=.*")


def without_secrets(place: str) -> str:
    return _SECRET.sub("", place) if "://" in place else place


def facts_of(given: Given, backend: Backend, group_cols: Sequence[str]) -> dict[str, str]:
    """A format such as jdbc has its place in the options, which may hold a password too."""
    place = given.get("input") or given.get("input_table") or f"a {given['input_format']} source"
    return {"Input": without_secrets(place), **backend.about_filter(group_cols)}
