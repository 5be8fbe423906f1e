"""Every method, by the name that model files and the command line give it."""

from typing import Any

from spark_fairrank.core import model_file
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_MODEL_BYTES
from spark_fairrank.core.model import FittedModel
from spark_fairrank.methods.calibration.method import CalibrationMethod
from spark_fairrank.methods.parity.method import ParityMethod
from spark_fairrank.methods.protocol import Method
from spark_fairrank.methods.thresholds.method import ThresholdMethod
from spark_fairrank.methods.xorder.method import XOrderMethod
from spark_fairrank.runtime.files import read_bytes
from spark_fairrank.runtime.paths import PathLike

_ALL: list[Method[Any, Any]] = [
    XOrderMethod(),
    ThresholdMethod(),
    ParityMethod(),
    CalibrationMethod(),
]
METHODS = {method.settings.method: method for method in _ALL}


def parse_model(data: bytes | str, source: str, expected: str | None = None) -> FittedModel:
    """The model in a file's content. ``source`` names it in errors."""
    model = model_file.parse(data, source, METHODS)
    if expected not in (None, model.settings.method):
        raise FairRankError(
            f"{source} holds a model of the method {model.settings.method!r}, not {expected!r}. "
            "Load it with its own class, or with load(), which takes any."
        )
    return model


def read_model(path: PathLike, method: str | None = None) -> FittedModel:
    return parse_model(read_bytes(path, MAX_MODEL_BYTES + 1), str(path), method)
