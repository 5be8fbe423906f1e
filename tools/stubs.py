"""Writes the type stubs of ``spark_fairrank`` and ``spark_fairrank.local``: ``make stubs``.

Signatures that are made from the settings exist only at run time, where editors and type checkers
cannot see them. The stubs spell them out, with their docstrings.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from inspect import Parameter, Signature
from pathlib import Path
from types import ModuleType, NoneType, UnionType
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from pyspark.ml.param import Param

import spark_fairrank
from spark_fairrank import local
from spark_fairrank.core.signatures import arguments_of
from spark_fairrank.methods.registry import METHODS

_HEADER = "# Written by `make stubs` from the settings and the docstrings. Do not edit."
# Where these are defined differs between versions of their libraries.
_PUBLIC_HOMES = ("pandas", "pyspark.sql")


class Stub:
    """The stub of one module. It gathers its imports while it spells out types."""

    def __init__(self, module: ModuleType, submodules: tuple[str, ...] = ()) -> None:
        self.path = Path(str(module.__file__)).with_suffix(".pyi")
        self._module = module
        self._public = {name: getattr(module, name) for name in module.__all__}
        self._imports = {f"from {module.__name__} import {name} as {name}" for name in submodules}

    def text(self) -> str:
        definitions = [line for item in self._public.items() for line in self._define(*item)]
        names = "".join(f"    {name!r},\n" for name in self._public)
        head = [_HEADER, _quoted(self._module), "", *sorted(self._imports), ""]
        return "\n".join([*head, f"__all__ = [\n{names}]", *definitions, ""])

    def _define(self, name: str, value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield f"{name}: str"
        elif value is local.frontier:
            yield from (f"\n{overload}" for overload in self._frontier_overloads())
        elif inspect.isfunction(value):
            yield "\n" + self._function(name, value)
        elif any(hasattr(member, "__signature__") for member in vars(value).values()):
            yield "\n" + self._class(value)
        else:
            self._imports.add(f"from {value.__module__} import {name} as {name}")

    def _class(self, kind: type) -> str:
        bases = ", ".join(map(self._type, vars(kind).get("__orig_bases__", kind.__bases__)))
        # A class that lacked an abstract method of pyspark's could not be instantiated.
        needed = {"__init__", "_transform", "_evaluate"}
        members = [_quoted(kind)]
        for name, member in vars(kind).items():
            if isinstance(member, Param):
                getter = getattr(kind, f"get{name[0].upper()}{name[1:]}")
                gives = self._type(inspect.signature(getter).return_annotation)
                members.append(f"{name}: {self._named('pyspark.ml.param', 'Param')}[{gives}]")
            elif inspect.isfunction(member) and (name in needed or name[0] != "_"):
                members.append(self._function(name, member))
        return f"class {kind.__name__}({bases}):\n" + textwrap.indent("\n".join(members), "    ")

    def _function(
        self, name: str, function: Callable[..., Any], signature: Signature | None = None
    ) -> str:
        signature = signature or inspect.signature(function)
        # Without ``**settings``, a misspelt name is an error.
        parameters = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        spelt = list(map(self._parameter, parameters))
        if keywords := [i for i, p in enumerate(parameters) if p.kind == p.KEYWORD_ONLY]:
            spelt.insert(keywords[0], "*")
        listed = ", ".join(spelt)
        if len(spelt) > 2:
            listed = "\n" + "".join(f"    {each},\n" for each in spelt)
        body = textwrap.indent(_quoted(function), "    ") if function.__doc__ else "    ..."
        return f"def {name}({listed}) -> {self._type(get_type_hints(function)['return'])}:\n{body}"

    def _frontier_overloads(self) -> Iterator[str]:
        """Each method has its own settings."""
        signature = inspect.signature(local.frontier)
        frame, method, tolerances, *_ = signature.parameters.values()
        for name, each in METHODS.items():
            if not each.has_frontier:
                continue
            default = name if name == method.default else Parameter.empty
            chosen = method.replace(annotation=Literal[name], default=default)
            settings = [argument.parameter for argument in arguments_of(each.settings)]
            own = signature.replace(parameters=[frame, chosen, tolerances, *settings])
            decorator = self._named("typing", "overload")
            yield f"@{decorator}\n{self._function('frontier', local.frontier, own)}"

    def _parameter(self, parameter: Parameter) -> str:
        if parameter.name == "self":
            return "self"
        typed = f"{parameter.name}: {self._type(parameter.annotation)}"
        if parameter.default is Parameter.empty:
            return typed
        return f"{typed} = {'...' if parameter.default is ... else repr(parameter.default)}"

    def _type(self, kind: Any) -> str:
        origin, parts = get_origin(kind), get_args(kind)
        if kind is None or kind is NoneType:
            return "None"
        if origin in (Union, UnionType):
            return " | ".join(map(self._type, parts))
        if origin is Literal:
            return f"{self._named('typing', 'Literal')}[{', '.join(map(repr, parts))}]"
        if origin:
            return f"{self._type(origin)}[{', '.join(map(self._type, parts))}]"
        if kind is Self:
            return self._named("typing", "Self")
        is_own = not isinstance(kind, TypeVar) and self._public.get(kind.__name__) is kind
        if is_own or kind.__module__ == "builtins":
            return kind.__name__
        return self._named(_home_of(kind), kind.__name__)

    def _named(self, module: str, name: str) -> str:
        if module == "pandas":
            # Its DataFrame would hide Spark's.
            self._imports.add("import pandas as pd")
            return f"pd.{name}"
        self._imports.add(f"from {module} import {name}")
        return name


def _home_of(kind: Any) -> str:
    homes = (home for home in _PUBLIC_HOMES if kind.__module__.startswith(home))
    return next(homes, kind.__module__)


def _quoted(documented: Any) -> str:
    text = inspect.cleandoc(documented.__doc__)
    return f'"""{text}\n"""' if "\n" in text else f'"""{text}"""'


def stubs() -> list[Stub]:
    return [Stub(spark_fairrank, submodules=("datasets", "local")), Stub(local)]


if __name__ == "__main__":
    for stub in stubs():
        stub.path.write_text(stub.text(), encoding="utf-8")
        print(f"Wrote {stub.path}")
