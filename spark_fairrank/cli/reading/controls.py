"""Tells a file's numeric controls from its categories. Every column of a CSV file is text."""

from pyspark.sql import DataFrame

from spark_fairrank.analyses.disparity.controls import Kind, kind_of
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.cli.reading.decimal_commas import uses_decimal_commas, with_decimal_points
from spark_fairrank.cli.reading.source import OpenInput
from spark_fairrank.spark.controls import ControlInputs


def typed_controls(
    source: OpenInput, settings: DisparitySettings, decimal: str | None
) -> tuple[DataFrame, dict[str, Kind]]:
    """Go by the first values, after the reader's options, --where and missingValues."""
    inputs = ControlInputs(source.frame, settings)
    names = [name for name in inputs.text_controls() if source.samples or settings.is_untyped(name)]
    first = inputs.first_values(names)
    kinds = {name: kind_of(name, values) for name, values in first.items()}
    with_commas = [
        name
        for name, values in first.items()
        if kinds[name] == "numbers"
        and (
            decimal == "comma"
            or (not decimal and uses_decimal_commas([{name.casefold(): "\n".join(values)}], [name]))
        )
    ]
    return with_decimal_points(source.frame, with_commas), kinds
