"""The spark-fairrank command."""

import io
import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from spark_fairrank.cli.arguments import read_arguments
from spark_fairrank.cli.session import Session
from spark_fairrank.core.errors import FairRankError, FairRankWarning, logger

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in (
        "strict",
        "surrogateescape",
    ):
        # A terminal that cannot show a group's name must not fail a finished job.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _one_line_warnings(), Session() as session:
            command, given = read_arguments(argv, session)
            session.needs_catalog = "input_table" in given or "output_table" in given
            return int(import_module(f"spark_fairrank.cli.commands.{command}").run(given, session))
    except FairRankError as error:
        _say("error", error)
        return BAD_INPUT
    except SystemExit as after_help:
        return int(after_help.code or 0)
    except KeyboardInterrupt:
        _say("error", "Interrupted.")
        return INTERRUPTED


def _say(kind: str, message: object) -> None:
    line = " ".join(str(message).splitlines())
    # Messages quote the data, which must not reach the terminal as control codes.
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    print(f"{kind}: {printable}", file=sys.stderr)


class _WarningLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say("warning", record.getMessage())


@contextmanager
def _one_line_warnings() -> Iterator[None]:
    show_other, handler = warnings.showwarning, _WarningLines(logging.WARNING)

    def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        if issubclass(category, FairRankWarning):
            _say("warning", message)
        else:
            show_other(message, category, *rest, **named)

    propagated, logger.propagate = logger.propagate, False
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", FairRankWarning)
            warnings.filterwarnings("ignore", module=r"pyspark\.")
            warnings.showwarning = show
            yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagated
