"""How the commands that measure end: they print a result, write its reports and gate it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from spark_fairrank.analyses.audit.audit import Audit
from spark_fairrank.cli.backend import Backend
from spark_fairrank.cli.commands import provenance
from spark_fairrank.cli.commands.steps import csv_text
from spark_fairrank.cli.options import Given, flag_of
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.canonical import unused_name
from spark_fairrank.gate.verdict import Gate
from spark_fairrank.runtime.files import write_text

_LIMITS = ("fail_above", "fail_below")
_TERMS = ("as_of", "max_lag_days")
KINDS = ("json", "csv", "html")


def has_limits(given: Given) -> bool:
    return any(map(given.get, _LIMITS))


def gate_terms(given: Given) -> dict[str, Any]:
    limits = {key: given.get(key, {}) for key in _LIMITS}
    if not any(limits.values()) and (idle := given.keys() & {"gate_segments", *_TERMS}):
        raise FairRankError(
            f"{flag_of(min(idle))} needs a limit. Set --fail-above or --fail-below."
        )
    return limits | {key: given[key] for key in _TERMS if key in given}


def finish(result: Any, given: Given, facts: Mapping[str, str], judge: Callable[[], Gate]) -> int:
    """Return the exit status. ``facts`` are those of ``about_input``."""
    gate = None
    try:
        if has_limits(given):
            gate = judge()
    finally:
        print(result.to_text(**({"gate": gate} if isinstance(result, Audit) else {})).rstrip())
        # The reports show which figures there are, should a limit name one that is lacking.
        extras = {"title": given.get("title"), "about": _with(given.get("about", {}), facts)}
        extras |= {} if gate is None else {"gate": gate}
        for key in (key for key in KINDS if key in given):
            write_text(given[key], _rendered(result, key, extras))
            print(f"Wrote {given[key]}")
    if gate is None:
        return 0
    print(gate)
    return int(gate.exit_status)


def about_input(given: Given, backend: Backend, group_cols: Sequence[str]) -> dict[str, str]:
    """The rows that a filter leaves out are counted only for a report that will say so."""
    return (
        provenance.facts_of(given, backend, group_cols) if given.keys() & {"json", "html"} else {}
    )


def _with(own: Mapping[str, str], facts: Mapping[str, str]) -> dict[str, str]:
    """The user's facts come first, and cannot take the place of the command's."""
    return {**own, **{unused_name(name, own): fact for name, fact in facts.items()}}


def _rendered(result: Any, kind: str, extras: Mapping[str, Any]) -> str:
    if kind == "csv":
        return csv_text(
            result.to_pandas(**({"by_column": True} if isinstance(result, Audit) else {}))
        )
    return result.to_json(**extras) if kind == "json" else result.to_html(**extras)
