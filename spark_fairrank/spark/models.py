"""The fitted stages."""

from functools import lru_cache
from typing import Any, Self

from pyspark.ml import Model
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.sql import DataFrame

from spark_fairrank.core import model_file
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.local.model import Model as LocalModel
from spark_fairrank.local.serving import ServedModel
from spark_fairrank.methods.calibration.settings import CalibrationSettings
from spark_fairrank.methods.parity.settings import ParitySettings
from spark_fairrank.methods.registry import parse_model, read_model
from spark_fairrank.methods.thresholds.settings import ThresholdSettings
from spark_fairrank.methods.xorder.settings import XOrderSettings
from spark_fairrank.runtime.paths import PathLike
from spark_fairrank.spark import engines
from spark_fairrank.spark.params import SettingParams
from spark_fairrank.spark.persistence import PUBLIC_MODULE, Persistent


@lru_cache(maxsize=4)
def _parsed(text: str, method: str) -> FittedModel:
    return parse_model(text, "The saved stage's model", method)


class FairModel(Model, SettingParams, ServedModel, Persistent):
    """The fitted state is one JSON Param, which Pipelines, CrossValidator and MLflow all keep."""

    _is_fitted = True

    modelJson: Param[str] = Param(
        Params._dummy(), "modelJson", "the content of the model file", TypeConverters.toString
    )

    @classmethod
    def _of(cls, fitted: FittedModel) -> Self:
        settings = fitted.settings.to_mapping()
        values = {camel_case(name): v for name, v in settings.items() if v not in (None, [])}
        return cls()._set(modelJson=model_file.dumps(fitted), **values)

    @property
    def _fitted(self) -> FittedModel:
        if not self.isSet(self.modelJson):
            raise FairRankError(
                f"This {type(self).__name__} is empty. Get one from fit or from_json."
            )
        fitted = _parsed(self.getOrDefault(self.modelJson), self._settings_type.method)
        return fitted.with_settings(**dict.fromkeys(fitted.settings.changeable()) | self._given())

    def _without_spark(self) -> LocalModel:
        return LocalModel(self._fitted)

    def _check_loaded(self) -> None:
        self._fitted  # noqa: B018 - reading it checks it

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return engines.transform(dataset, self._fitted)

    def __repr__(self) -> str:
        chosen = self._chosen if self.isSet(self.modelJson) else {}
        listed = ", ".join(f"{camel_case(name)}={value!r}" for name, value in chosen.items())
        return f"{type(self).__name__}({listed})"

    def _repr_html_(self) -> str | None:
        return super()._repr_html_() if self.isSet(self.modelJson) else None

    @classmethod
    def from_json(cls, path: PathLike) -> Self:
        """Read a model file of this class's method.

        Parameters
        ----------
        path : str or path
            A file that ``to_json`` wrote, on Spark or in ``local``.

        Returns
        -------
        model
            A model of this class.

        Examples
        --------
        >>> from spark_fairrank import FairThresholdsModel
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> model.to_json("model.json")
        >>> FairThresholdsModel.from_json("model.json").getConstraint()
        'equalized_odds'
        """
        return cls._of(read_model(path, cls._settings_type.method))


class XOrderModel(FairModel, settings=XOrderSettings):
    """Add the adjusted score of a fitted ``XOrder``, as ``outputCol``.

    Get one from ``fit``, ``from_json`` or ``load``. The Params below may still be changed. The
    others are fixed by the fit.

    Parameters
    ----------
    {settings}

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> spark = SparkSession.builder.getOrCreate()
    >>> from spark_fairrank import XOrder, datasets
    >>> loans = spark.createDataFrame(datasets.lending().head(4000))
    >>> model = XOrder(labelCol="repaid", groupCols=["group"], solver="smooth").fit(loans)
    >>> model.setEngine("native").transform(loans).columns[-1:]
    ['fair_score']
    """

    __module__ = PUBLIC_MODULE


class FairThresholdsModel(FairModel, settings=ThresholdSettings):
    """Add the chance of selection and the decision of a fitted ``FairThresholds``.

    Get one from ``fit``, ``from_json`` or ``load``. The Params below may still be changed. The
    others are fixed by the fit.

    Parameters
    ----------
    {settings}

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> spark = SparkSession.builder.getOrCreate()
    >>> from spark_fairrank import FairThresholds, datasets
    >>> loans = spark.createDataFrame(datasets.lending().head(4000))
    >>> model = FairThresholds(labelCol="repaid", groupCols=["group"], idCols=["id"]).fit(loans)
    >>> model.setEngine("native").transform(loans).columns[-2:]
    ['fair_probability', 'fair_decision']
    """

    __module__ = PUBLIC_MODULE


class ScoreParityModel(FairModel, settings=ParitySettings):
    """Add the adjusted score of a fitted ``ScoreParity``, as ``outputCol``.

    Get one from ``fit``, ``from_json`` or ``load``. The Params below may still be changed. The
    others are fixed by the fit.

    Parameters
    ----------
    {settings}

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> spark = SparkSession.builder.getOrCreate()
    >>> from spark_fairrank import ScoreParity, datasets
    >>> loans = spark.createDataFrame(datasets.lending().head(4000))
    >>> model = ScoreParity(groupCols=["group"]).fit(loans)
    >>> model.setEngine("native").transform(loans).columns[-1:]
    ['fair_score']
    """

    __module__ = PUBLIC_MODULE


class GroupCalibrationModel(FairModel, settings=CalibrationSettings):
    """Add the chance of being positive that a fitted ``GroupCalibration`` gives, as ``outputCol``.

    Get one from ``fit``, ``from_json`` or ``load``. The Params below may still be changed. The
    others are fixed by the fit.

    Parameters
    ----------
    {settings}

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> spark = SparkSession.builder.getOrCreate()
    >>> from spark_fairrank import GroupCalibration, datasets
    >>> loans = spark.createDataFrame(datasets.lending().head(4000))
    >>> model = GroupCalibration(labelCol="repaid", groupCols=["group"]).fit(loans)
    >>> model.setEngine("native").transform(loans).columns[-1:]
    ['fair_score']
    """

    __module__ = PUBLIC_MODULE


def stage_of(fitted: FittedModel) -> Any:
    kinds = {kind._settings_type.method: kind for kind in FairModel.__subclasses__()}
    return kinds[fitted.settings.method]._of(fitted)


def load(
    path: PathLike,
) -> XOrderModel | FairThresholdsModel | ScoreParityModel | GroupCalibrationModel:
    """Read a model file of any method, as a Spark model.

    Parameters
    ----------
    path : str or path
        A file that ``to_json`` wrote, on Spark or in ``local``.

    Returns
    -------
    XOrderModel, FairThresholdsModel, ScoreParityModel or GroupCalibrationModel
        The class depends on the file's method.

    Examples
    --------
    >>> from spark_fairrank import load
    >>> from spark_fairrank import datasets, local
    >>> loans = datasets.lending()
    >>> model = local.fit_thresholds(
    ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
    ... )
    >>> model.to_json("model.json")
    >>> type(load("model.json")).__name__
    'FairThresholdsModel'
    """
    return stage_of(read_model(path))
