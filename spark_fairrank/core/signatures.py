"""Signatures and docstrings made from settings, for ``help``, notebooks and the type stubs."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import Field, fields
from inspect import Parameter
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from spark_fairrank.core import validate
from spark_fairrank.core.declarations import camel_case, meaning_of
from spark_fairrank.core.names import advice_on
from spark_fairrank.core.settings import AuditSettings

Function = TypeVar("Function", bound=Callable[..., Any])

# A docstring has this line where its settings are to be listed.
_PLACE = "{settings}"
_WIDTH = 88
_KINDS = {
    validate.columns: "str or list of str",
    validate.codes: "str or list of str",
    validate.data_value: "value",
    validate.numbers: "list of float",
    validate.rates: "float or list of float",
    validate.group: "value or list of values",
    validate.data_values: "value or list of values",
    validate.data_value_or_list: "value or list of values",
}


class Argument(NamedTuple):
    """A setting as one interface takes it."""

    name: str
    check: validate.Validator
    meaning: str
    # The value that holds when it is not given, or None if it is then unset.
    default: Any
    # The default in the signature. ``...`` means that None is not the same as leaving it out.
    placeholder: Any

    @classmethod
    def of(cls, setting: Field[Any], spell: Callable[[str], str] = str) -> "Argument":
        default = None if setting.default == () else setting.default
        meaning = meaning_of(setting, spell)
        return cls(spell(setting.name), setting.metadata["check"], meaning, default, default)

    @property
    def parameter(self) -> Parameter:
        kind = self.check.accepts if self.check.accepts is object else self.check.accepts | None
        return Parameter(
            self.name, Parameter.KEYWORD_ONLY, default=self.placeholder, annotation=kind
        )

    @property
    def kind(self) -> str:
        """The type in a docstring's words."""
        accepts = self.check.accepts
        if get_origin(accepts) is Literal:
            return "{" + ", ".join(map(repr, get_args(accepts))) + "}"
        return _KINDS.get(self.check, "dict" if get_origin(accepts) else accepts.__name__)

    @property
    def entry(self) -> str:
        """Its lines in a docstring's Parameters section."""
        return f"{self.name} : {self.kind}, default={self.default!r}\n{indented(self.meaning)}"


def arguments_of(settings: Any, spell: Callable[[str], str] = str) -> list[Argument]:
    return [Argument.of(setting, spell) for setting in settings.offered()]


def audit_arguments(spell: Callable[[str], str] = str) -> list[Argument]:
    """An audit takes what is not given from its model, so its signature shows no such default."""
    placeholders = {"label_col": ..., "weight_col": ..., "confidence": AuditSettings.confidence}
    return [
        Argument.of(setting, spell)._replace(placeholder=placeholders.get(setting.name))
        for setting in fields(AuditSettings)
    ]


def as_changes(arguments: Iterable[Argument]) -> list[Argument]:
    """For a call that changes only the settings that it is given."""
    return [argument._replace(placeholder=...) for argument in arguments]


def indented(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="    ", subsequent_indent="    ")


def listing_settings(docstring: str | None, arguments: Sequence[Argument]) -> str | None:
    """Return the docstring with an entry for each argument in place of ``{settings}``."""
    entries = "\n".join(argument.entry for argument in arguments)
    return docstring and inspect.cleandoc(docstring).replace(_PLACE, entries)


def takes(arguments: Sequence[Argument], *, others: bool = True) -> Callable[[Function], Function]:
    """List the arguments in the signature and docstring of a function that ends in ``**settings``.

    ``others`` keeps ``**settings`` there, for a function that refuses an unknown name itself.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        listed = [*own, *(argument.parameter for argument in arguments), *([rest] * others)]
        vars(function)["__signature__"] = signature.replace(parameters=listed)
        function.__doc__ = listing_settings(function.__doc__, arguments)
        return function

    return decorate


def from_camel_case(
    caller: str, given: Mapping[str, Any], settings: Any, *others: str
) -> dict[str, Any]:
    """Return a Spark function's keywords under the names of its settings."""
    names = {camel_case(setting.name): setting.name for setting in settings.offered()}
    check_keywords(caller, given, [*names, *others])
    return {names[name]: value for name, value in given.items()}


def check_keywords(caller: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a misspelt keyword with a TypeError, as a written-out signature would."""
    for name in given:
        if name not in known:
            raise TypeError(
                f"{caller}() got an unexpected keyword argument {name!r}. {advice_on(name, known)}"
            )
