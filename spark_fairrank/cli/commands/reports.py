"""How the commands that measure end: they print a result, write its reports and gate it."""

from collections.abc import Callable
from typing import Any

from spark_fairrank.cli.commands.steps import csv_text
from spark_fairrank.cli.options import Given, flag_of
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.gate.verdict import Gate
from spark_fairrank.runtime.files import write_text

_LIMITS = ("fail_above", "fail_below")
_TERMS = ("min_group_share", "as_of", "max_lag_days")
KINDS = {
    "json": lambda result, **gate: result.to_json(**gate),
    "csv": lambda result, **gate: csv_text(result.to_pandas()),
    "html": lambda result, **gate: result.to_html(**gate),
}


def has_limits(given: Given) -> bool:
    return any(map(given.get, _LIMITS))


def gate_terms(given: Given) -> dict[str, Any]:
    limits = {key: given.get(key, {}) for key in _LIMITS}
    if not any(limits.values()) and (idle := given.keys() & {"gate_segments", *_TERMS}):
        raise FairRankError(
            f"{flag_of(min(idle))} needs a limit. Set --fail-above or --fail-below."
        )
    return limits | {key: given[key] for key in _TERMS if key in given}


def finish(result: Any, given: Given, judge: Callable[[], Gate] | None = None) -> int:
    """Return the exit status."""
    print(result.to_text().rstrip())
    gate = None
    try:
        if judge and has_limits(given):
            gate = judge()
    finally:
        # The reports show which figures there are, should a limit name one that is lacking.
        for key, render in KINDS.items():
            if key in given:
                write_text(given[key], render(result, **({} if gate is None else {"gate": gate})))
                print(f"Wrote {given[key]}")
    if gate is None:
        return 0
    print(gate)
    return int(gate.exit_status)
