"""A stage's Params, getters, setters and constructor, all made from its settings."""

from dataclasses import fields
from functools import partial
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pyspark.ml.param import Param, Params

from spark_fairrank.core.errors import FairRankError, suggest
from spark_fairrank.core.settings import Settings, camel_case, checked_value

_VALUE_MAPS = ("_paramMap", "_defaultParamMap")


def _converted(settings: type[Settings], name: str, value: Any) -> Any:
    """Stages that release 0.1 pickled refer to this function by its name."""
    checked = checked_value(settings.__dataclass_fields__[name], value)
    # A data value is kept as given where JSON can hold it, so that the getter returns it so.
    if name in ("positive_label", "reference_group") and type(value) in (str, int, float, bool):
        return value
    return list(checked) if isinstance(checked, tuple) else checked


def _declare(stage: type, name: str, meaning: str, convert: Any) -> None:
    """Give a class a Param, its getter and its setter."""

    def getter(self: Any) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def setter(self: Any, value: Any) -> Any:
        return self.setParams(**{name: value})

    setattr(stage, name, Param(Params._dummy(), name, meaning, convert))
    for verb, method in (("get", getter), ("set", setter)):
        method.__doc__ = f"{verb.title()} {name}: {meaning}."
        setattr(stage, verb + name[0].upper() + name[1:], method)


def _constructor(stage: type, defaults: dict[str, Any]) -> Any:
    arguments = [Parameter(n, Parameter.KEYWORD_ONLY, default=v) for n, v in defaults.items()]
    signature = Signature([Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *arguments])

    def __init__(self: Any, **params: Any) -> None:
        signature.bind(self, **params)
        super(stage, self).__init__()  # type: ignore[arg-type]
        self._setDefault(**self._defaults)
        self.setParams(**params)

    vars(__init__)["__signature__"] = signature
    return __init__


class SettingParams(Params):
    """``class Stage(SettingParams, settings=...)`` has a Param for each setting but ``without``."""

    _settings_type: ClassVar[Any]
    _defaults: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, settings: Any = None, without: tuple[str, ...] = ()) -> None:
        super().__init_subclass__()
        if settings is None:
            return
        cls._settings_type, defaults = settings, {}
        for setting in (s for s in fields(settings) if s.name not in without):
            name, convert = camel_case(setting.name), partial(_converted, settings, setting.name)
            _declare(cls, name, setting.metadata["help"], convert)
            defaults[name] = None if setting.default == () else setting.default
        if "tolerance" in defaults:
            # The settings keep None, to tell an unset tolerance from a 0 that was set.
            defaults["tolerance"] = 0.0
        cls._defaults = {name: value for name, value in defaults.items() if value is not None}
        cls.__init__ = _constructor(cls, defaults)  # type: ignore[method-assign]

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

    if TYPE_CHECKING:

        def __init__(self, **params: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...

    def setParams(self, **params: Any) -> Self:
        """Set several Params by name. None unsets one."""
        for name, value in params.items():
            if not self.hasParam(name):
                hint = suggest(name, (param.name for param in self.params))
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
