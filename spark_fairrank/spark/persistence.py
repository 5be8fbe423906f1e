"""Saving and loading stages in Spark's usual layout, on classic Spark and on Connect."""

import json
import os
import time
from typing import TYPE_CHECKING, Any, Self

from pyspark.errors import AnalysisException
from pyspark.ml.util import DefaultParamsReader, MLReadable, MLReader, MLWritable, MLWriter

from spark_fairrank.core.errors import FairRankError

# Saved metadata names a stage's class by this module, so the stages' files are free to move.
PUBLIC_MODULE = "spark_fairrank"


def _class_path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


class StageWriter(MLWriter):
    """Writes through a DataFrame, since Spark's own overwrite needs the JVM."""

    def __init__(self, stage: Any) -> None:
        super().__init__()
        self._stage = stage

    def save(self, path: str) -> None:
        self.saveImpl(os.fspath(path))

    def saveImpl(self, path: str) -> None:
        stage, spark = self._stage, self.sparkSession
        metadata = {
            "class": _class_path(type(stage)),
            "timestamp": round(time.time() * 1000),
            "sparkVersion": spark.version,
            "uid": stage.uid,
            "paramMap": {param.name: value for param, value in stage._paramMap.items()},
            "defaultParamMap": {param.name: v for param, v in stage._defaultParamMap.items()},
        }
        line = spark.createDataFrame([(json.dumps(metadata),)], "value string").coalesce(1)
        mode = "overwrite" if self.shouldOverwrite else "error"
        line.write.mode(mode).text(os.path.join(path, "metadata"))


class StageReader(MLReader[Any]):
    def __init__(self, kind: type) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> Any:
        try:
            lines = self.sparkSession.read.text(os.path.join(os.fspath(path), "metadata"))
            metadata = json.loads(lines.take(1)[0][0])
            saved, uid = metadata["class"], metadata["uid"]
        except AnalysisException as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
            raise FairRankError(
                f"There is no saved stage at {path}. Check the path, or for a model file from "
                "to_json use from_json."
            ) from None
        except (ValueError, LookupError, TypeError):
            raise FairRankError(f"The stage saved at {path} is damaged. Save it again.") from None
        if saved != _class_path(self._kind):
            raise FairRankError(
                f"{path} holds a {saved}, not a {_class_path(self._kind)}. Load it with that class."
            )
        stage = self._kind()
        stage._resetUid(uid)
        DefaultParamsReader.getAndSetParams(stage, metadata)
        stage._check_loaded()
        return stage


class Persistent(MLWritable, MLReadable[Any]):
    def write(self) -> MLWriter:
        return StageWriter(self)

    @classmethod
    def read(cls) -> MLReader[Self]:
        return StageReader(cls)

    if TYPE_CHECKING:

        @classmethod
        def load(cls, path: str) -> Self: ...

    def _check_loaded(self) -> None:
        """Refuse a stage that was loaded with damaged state."""
