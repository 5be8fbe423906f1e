"""Reads a YAML config. Values stay text until their option says what they are, so that YAML's
own guesses (``no`` is false, ``007`` is seven) never apply."""

from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from spark_fairrank.cli.options import Option
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_CONFIG_BYTES
from spark_fairrank.core.names import advice_on

_UNSET = ("null", "Null", "NULL", "~")


def report_in(data: bytes, source: str) -> str | None:
    """The path of a config's JSON report, even if another of its keys is wrong."""
    root = _compose(data, source)
    entries = root.value if isinstance(root, yaml.MappingNode) else ()
    paths = [node.value for key, node in entries if key.value == "json"]
    return next((path for path in paths if isinstance(path, str) and path not in _UNSET), None)


def parse_config(data: bytes, source: str, options: Sequence[Option]) -> dict[str, Any]:
    by_key = {option.key: option for option in options}
    config = {}
    for key, node in _entries(_compose(data, source), source):
        place = f"{source}, line {node.start_mark.line + 1}"
        if key not in by_key:
            raise FairRankError(f"{place}: there is no key {key!r} here. {advice_on(key, by_key)}")
        is_plain = isinstance(node, yaml.ScalarNode) and node.style is None
        # For handle_invalid, null is one of the choices.
        if not (is_plain and node.value in _UNSET and key != "handle_invalid"):
            config[key] = _value(by_key[key], node, f"{place}: {key}")
    return config


def _compose(data: bytes, source: str) -> yaml.Node:
    if len(data) > MAX_CONFIG_BYTES:
        raise FairRankError(f"{source} is over 1 MB, too large for a config. Check the path.")
    try:
        root = yaml.compose(data, yaml.BaseLoader)
    except yaml.reader.ReaderError:
        raise FairRankError(f"{source} is not plain UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = f", line {mark.line + 1}" if mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        fix = "Indent with spaces." if "'\\t'" in problem else "Write one 'key: value' a line."
        raise FairRankError(f"{source}{line} is not valid YAML: {problem}. {fix}") from None
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        problem = str(error).partition("\n")[0]
        raise FairRankError(f"{source} is not valid YAML: {problem}. Check the file.") from None
    if root is None:
        raise FairRankError(f"{source} holds no settings. Write one 'key: value' a line.")
    return root


def _entries(node: yaml.Node, name: str) -> Iterator[tuple[str, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode):
        raise FairRankError(f"{name} must hold 'key: value' lines, with a space after each colon.")
    seen = set()
    for key_node, value_node in node.value:
        key = _text(key_node, f"{name}: a key").strip()
        if key in seen:
            raise FairRankError(f"{name} sets {key!r} twice. Remove one.")
        seen.add(key)
        yield key, value_node


def _text(node: yaml.Node, name: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise FairRankError(f"{name} must be one value. Put quotes round text that has brackets.")
    # YAML takes a leading ! for a tag and drops it, which would turn a condition round.
    if (node.start_mark.buffer or "").startswith("!", node.start_mark.pointer):
        raise FairRankError(f"{name} starts with '!', which YAML drops. Put quotes round it.")
    return node.value


def _items(node: yaml.Node, name: str) -> list[str]:
    return [
        _text(own, name) for own in (node.value if isinstance(node, yaml.SequenceNode) else [node])
    ]


def _value(option: Option, node: yaml.Node, name: str) -> Any:
    if option.shape == "one":
        return option.parse(name, _text(node, name))
    if option.shape == "pairs" and isinstance(node, yaml.MappingNode):
        pairs = [(key, _text(value, name)) for key, value in _entries(node, name)]
        return option.read_pairs(name, pairs)
    if option.shape == "lists" and isinstance(node, yaml.MappingNode):
        return option.read_lists(name, [(k, _items(own, name)) for k, own in _entries(node, name)])
    if not isinstance(node, yaml.SequenceNode):
        return option.read(name, [_text(node, name)])
    items = _items(node, name)
    if option.shape in ("columns", "one or list"):
        # In a real list, a comma is part of the item, and one item is still a list.
        return [option.parse(name, item) for item in items]
    return option.read(name, items)
