"""How a setting is declared once, for its Param, argument, flag, docstring and type stub."""

import re
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from spark_fairrank.core import validate
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.json_values import Json, jsonable
from spark_fairrank.core.names import SETTINGS_OF, advice_on

Kind = TypeVar("Kind", bound="type[Settings]")


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def setting(
    default: Any, check: validate.Validator, meaning: str, *, at_apply: bool = False, since: int = 1
) -> Any:
    """Declare a setting. Its Param, argument, flag, docstring and type stub all come from this.

    ``meaning`` names another setting as ``{score_col}``, which each interface spells its own way.
    ``at_apply`` marks the settings that may still change on a fitted model.

    ``since`` is the first format of the model file that has the setting. One that came after
    format 1 is written only when it is set, so that it changes no other model's checksum.
    """
    about = {"check": check, "help": meaning, "at_apply": at_apply, "since": since}
    return field(default=default, metadata=about)


def same_as(settings: Any, name: str, meaning: str | None = None) -> Any:
    """Declare a setting that another class has, with its own meaning if one is given."""
    declared = settings.__dataclass_fields__[name]
    about = {**declared.metadata, "help": meaning or declared.metadata["help"]}
    return field(default=declared.default, metadata=about)


def meaning_of(declared: Field[Any], spell: Callable[[str], str]) -> str:
    return re.sub(r"{(\w+)}", lambda name: spell(name[1]), declared.metadata["help"])


def checked_value(declared: Field[Any], value: Any) -> Any:
    """The value in its plain form; None stands for the default."""
    if value is None:
        return declared.default
    return declared.metadata["check"](camel_case(declared.name), value)


def settings_of(call: str) -> Callable[[Kind], Kind]:
    """Name the public call that takes these settings, for the error that another call gives."""

    def register(settings: Kind) -> Kind:
        SETTINGS_OF[call] = [declared.name for declared in settings.offered()]
        return settings

    return register


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks its fields, each made by ``setting``. Every kind declares at least these three."""

    if TYPE_CHECKING:
        score_col: str = ""
        group_cols: tuple[str, ...] = ()
        score_direction: str = ""

    _MAY_BE_ABSENT: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not None or declared.name not in self._MAY_BE_ABSENT:
                object.__setattr__(self, declared.name, checked_value(declared, value))
        self._check_groups()

    def _check_groups(self) -> None:
        if not self.group_cols:
            raise FairRankError("groupCols is required: name the column that holds the group.")

    @classmethod
    def offered(cls) -> list[Field[Any]]:
        """The settings that a user can give, in the order in which they are listed."""
        return list(fields(cls))

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        known = [declared.name for declared in cls.offered()]
        for name in values:
            if name not in known:
                raise FairRankError(f"There is no setting {name!r}. {advice_on(name, known)}")
        return cls(**values)

    def to_mapping(self) -> Json:
        return {declared.name: jsonable(getattr(self, declared.name)) for declared in self._written}

    @property
    def _written(self) -> list[Field[Any]]:
        return [
            declared
            for declared in fields(self)
            if declared.metadata["since"] == 1 or getattr(self, declared.name) != declared.default
        ]

    @property
    def key_cols(self) -> tuple[str, tuple[str, ...]]:
        """The setting that names a row's id or cluster, and its columns."""
        raise NotImplementedError

    @property
    def queries(self) -> tuple[str, ...]:
        """The columns that name a row's query, where rows compete only inside one."""
        return ()

    @property
    def clustered(self) -> bool:
        """Whether intervals take rows with the same key as one draw."""
        return bool(self.key_cols[1])

    @property
    def scores_at_fault(self) -> tuple[str, ...]:
        """The columns that an error about invalid scores names."""
        return (self.score_col,)

    @property
    def sign(self) -> float:
        """The factor that turns a score into one where higher means positive."""
        return 1.0 if self.score_direction == "high" else -1.0
