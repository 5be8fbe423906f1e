"""Turns the command line and its config file into one mapping of the options that were given."""

import argparse
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from spark_fairrank.cli import values
from spark_fairrank.cli.approval import withdraw_pass
from spark_fairrank.cli.config import parse_config, report_in
from spark_fairrank.cli.help import EXIT_STATUS, GUIDES, OPENING, Formatter
from spark_fairrank.cli.options import ALTERNATIVES, COMMANDS, Option
from spark_fairrank.cli.session import Session
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_CONFIG_BYTES
from spark_fairrank.core.names import advice_on
from spark_fairrank.core.version import __version__
from spark_fairrank.runtime.files import read_bytes


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # Before Python 3.14, argparse takes -0.1,0.5 and -1e-3 for flags.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise FairRankError(f"{message}. See {self.prog} --help.")


def read_arguments(argv: Sequence[str] | None, session: Session) -> tuple[str, dict[str, Any]]:
    _withdraw_earlier_pass(sys.argv[1:] if argv is None else argv, session)
    typed, unknown = _parser().parse_known_args(argv)
    options = COMMANDS[typed.command].options
    if unknown:
        raise FairRankError(_unknown_argument(unknown[0], typed.command, options))
    flags = {
        option.key: option.read(option.flag, getattr(typed, option.key))
        for option in options
        if getattr(typed, option.key) is not None
    }
    config: dict[str, Any] = {}
    if typed.config is not None:
        flags["config"] = session.locate(values.text("--config", typed.config))
        data = read_bytes(flags["config"], MAX_CONFIG_BYTES + 1)
        config = parse_config(data, typed.config, options)
    return typed.command, _merged(config, flags)


def _withdraw_earlier_pass(words: Sequence[str], session: Session) -> None:
    """Comes first and reads only the report's path, since any other word may stop the run."""
    command = COMMANDS.get(words[0]) if words else None
    if not command or {"-h", "--help"} & {*words} or "json" not in (o.key for o in command.options):
        return
    parser = _Parser(add_help=False, allow_abbrev=False)
    for flag in ("--json", "--config"):
        parser.add_argument(flag, nargs="?")
    typed = parser.parse_known_args(words)[0]
    if typed.config and not typed.json:
        # A config that cannot be read is refused in a moment, with the reason.
        with suppress(ValueError):
            data = read_bytes(session.locate(typed.config), MAX_CONFIG_BYTES + 1)
            typed.json = report_in(data, typed.config)
    if typed.json:
        withdraw_pass(typed.json, session)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="spark-fairrank",
        usage=argparse.SUPPRESS,
        description=OPENING,
        epilog=EXIT_STATUS,
        formatter_class=Formatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(
        title="Commands", dest="command", metavar="COMMAND", required=True, prog=parser.prog
    )
    for name, guide in GUIDES.items():
        sub = commands.add_parser(
            name,
            help=COMMANDS[name].help,
            usage=argparse.SUPPRESS,
            description=guide.opening(name),
            epilog=EXIT_STATUS,
            formatter_class=Formatter,
            add_help=False,
            allow_abbrev=False,
        )
        for title, options in guide.in_sections(COMMANDS[name].options):
            section = sub.add_argument_group(title)
            for option in options:
                _add_flag(section, option)
        section.add_argument(
            "--config", metavar="FILE", help="YAML file of these options in snake_case; flags win"
        )
        section.add_argument("-h", "--help", action="help", help="show this help and exit")
    return parser


def _add_flag(parser: argparse._ArgumentGroup, option: Option) -> None:
    is_switch = option.parse is values.truth
    parser.add_argument(
        option.flag,
        dest=option.key,
        action="append",
        metavar=option.metavar,
        help=option.help.replace("%", "%%"),
        **({"nargs": "?", "const": "true"} if is_switch else {}),  # type: ignore[arg-type]
    )
    if is_switch and not option.key.startswith("no_"):
        parser.add_argument(
            f"--no-{option.flag[2:]}",
            dest=option.key,
            action="append_const",
            const="false",
            help=argparse.SUPPRESS,
        )


def _unknown_argument(argument: str, command: str, options: Sequence[Option]) -> str:
    if not argument.startswith("-"):
        return (
            f"{argument!r} belongs to no flag. Put quotes round a glob or a value with spaces, "
            "and separate columns with commas alone."
        )
    flag = argument.partition("=")[0]
    known = ["--config", *(option.flag for option in options)]
    return f"{command} has no flag {flag}. {advice_on(flag, known)}"


def _merged(config: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    overridden = {
        key
        for keys in ALTERNATIVES
        if any(flags.get(key, False) is not False for key in keys)
        for key in keys
    }
    merged = {key: value for key, value in config.items() if key not in overridden}
    for key, value in flags.items():
        merged[key] = {**merged.get(key, {}), **value} if isinstance(value, dict) else value
    return merged
