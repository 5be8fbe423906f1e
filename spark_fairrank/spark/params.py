"""A stage's Params, getters, setters and constructor, all made from its settings."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any, ClassVar, Self

from pyspark.ml.param import Param, Params

from spark_fairrank.core.declarations import Settings, camel_case, checked_value
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import fixed_at_fit_error
from spark_fairrank.core.names import advice_on
from spark_fairrank.core.signatures import (
    Argument,
    as_changes,
    check_keywords,
    indented,
    listing_settings,
    takes,
)

_VALUE_MAPS = ("_paramMap", "_defaultParamMap")


def _converted(settings: type[Settings], name: str, value: Any) -> Any:
    """Stages that release 0.1 pickled refer to this function by its name."""
    checked = checked_value(settings.__dataclass_fields__[name], value)
    # A data value is kept as given where JSON can hold it, so that the getter returns it so.
    if name in ("positive_label", "reference_group") and type(value) in (str, int, float, bool):
        return value
    return list(checked) if isinstance(checked, tuple) else checked


def _adopt(stage: type, name: str, method: Callable[..., Any]) -> None:
    method.__name__, method.__qualname__ = name, f"{stage.__name__}.{name}"
    method.__module__ = stage.__module__
    setattr(stage, name, method)


def _declare(stage: type, argument: Argument, convert: Any, fixed: bool) -> None:
    """Give a class a Param, its getter and its setter."""
    name, check, meaning = argument.name, argument.check, indented(argument.meaning)

    def getter(self: Any) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def setter(self: Any, value: Any) -> Any:
        return self.setParams(**{name: value})

    gives = check.gives | None if argument.default is None else check.gives
    getter.__annotations__ = {"return": gives}
    getter.__doc__ = f"Return ``{name}``.\n\nReturns\n-------\n{argument.kind}\n{meaning}"
    setter.__annotations__ = {"value": argument.parameter.annotation, "return": Self}
    setter.__doc__ = (
        f"Raise an error, since ``{name}`` is fixed once a model is fitted."
        if fixed
        else f"Set ``{name}`` and return this stage. None restores the default.\n\n"
        f"Parameters\n----------\nvalue : {argument.kind}\n{meaning}"
    )
    setattr(stage, name, Param(Params._dummy(), name, argument.meaning, convert))
    for verb, method in (("get", getter), ("set", setter)):
        _adopt(stage, verb + name[0].upper() + name[1:], method)


def _constructor(stage: type, arguments: list[Argument]) -> Callable[..., None]:
    @takes(arguments, others=False)
    def __init__(self: Any, **params: Any) -> None:
        check_keywords(stage.__name__, params, [argument.name for argument in arguments])
        super(stage, self).__init__()  # type: ignore[arg-type]
        self._setDefault(**self._defaults)
        self.setParams(**params)

    return __init__


def _params_setter(arguments: list[Argument]) -> Callable[..., Any]:
    def setParams(self: Any, **params: Any) -> Any:
        """Set several Params by name, and return this stage. None restores a default.

        Parameters
        ----------
        {settings}
        """
        return self._set_checked(params)

    setParams.__annotations__["return"] = Self
    return takes(as_changes(arguments))(setParams)


class SettingParams(Params):
    """``class Stage(SettingParams, settings=...)`` has a Param for each setting but ``without``."""

    _settings_type: ClassVar[Any]
    _defaults: ClassVar[dict[str, Any]]
    # On a fitted model, only the settings marked ``at_apply`` may change.
    _is_fitted: ClassVar[bool] = False

    def __init_subclass__(cls, settings: Any = None, without: tuple[str, ...] = ()) -> None:
        super().__init_subclass__()
        if settings is None:
            return
        cls._settings_type, arguments, changeable = settings, [], []
        for setting in (s for s in fields(settings) if s.name not in without):
            argument = Argument.of(setting, camel_case)
            if setting.name == "tolerance":
                # The settings keep None, to tell an unset tolerance from a 0 that was set.
                argument = argument._replace(default=0.0, placeholder=0.0)
            fixed = cls._is_fitted and not setting.metadata["at_apply"]
            _declare(cls, argument, partial(_converted, settings, setting.name), fixed)
            arguments.append(argument)
            changeable += [] if fixed else [argument]
        cls._defaults = {each.name: each.default for each in arguments if each.default is not None}
        cls.__doc__ = listing_settings(cls.__doc__, changeable)
        _adopt(cls, "__init__", _constructor(cls, arguments))
        _adopt(cls, "setParams", _params_setter(changeable))

    def __getstate__(self) -> dict[str, Any]:
        """Values by name and no Params, so that a pickle rests on nothing but the public class."""
        state = {
            n: v
            for n, v in vars(self).items()
            if not isinstance(getattr(type(self), n, None), Param)
        }
        values = {key: {param.name: v for param, v in state[key].items()} for key in _VALUE_MAPS}
        return state | values | {"_params": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1 kept values by their Params. Its stages gain the Params that came since."""
        vars(self).update(state, _params=None)
        self._copy_params()
        for key, values in zip(_VALUE_MAPS, ({}, self._defaults), strict=True):
            named = values | {getattr(param, "name", param): v for param, v in state[key].items()}
            vars(self)[key] = {self.getParam(name): value for name, value in named.items()}

    def _set_checked(self, params: dict[str, Any]) -> Self:
        for setting in fields(self._settings_type) if self._is_fitted else ():
            if camel_case(setting.name) in params and not setting.metadata["at_apply"]:
                raise fixed_at_fit_error(setting.name)
        for name, value in params.items():
            if not self.hasParam(name):
                hint = advice_on(name, (param.name for param in self.params))
                raise FairRankError(f"{type(self).__name__} has no Param {name!r}. {hint}")
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self

    def _given(self) -> dict[str, Any]:
        """The settings that are set, by their snake_case names."""
        names = {setting.name: camel_case(setting.name) for setting in fields(self._settings_type)}
        return {
            name: self.getOrDefault(param)
            for name, param in names.items()
            if self.hasParam(param) and self.isSet(param)
        }
