"""Output tables in catalogs that the shared test session does not have."""

import sys

import pytest

from spark_fairrank import local
from spark_fairrank.cli.main import main
from tests.integration.support import JOBS, biased_rows, run, spark_process

pytestmark = pytest.mark.integration

APPLY = ["--input", "in.parquet", "--model", "model.json", "--output-table", "adjusted"]


@pytest.fixture
def folder(tmp_path):
    rows = biased_rows(200).assign(note="two\nlines")
    rows.to_parquet(tmp_path / "in.parquet")
    local.fit_xorder(rows, group_cols=["group"], engine="native", tolerance=0.05).to_json(
        tmp_path / "model.json"
    )
    return tmp_path


def replace_a_hive_table(spark):
    spark.sql("CREATE TABLE adjusted (id int) PARTITIONED BY (label int) STORED AS PARQUET")
    status = main(["apply", *APPLY, "--overwrite"])
    kept = [column.name for column in spark.catalog.listColumns("adjusted") if column.isPartition]
    return status, kept, [row.note for row in spark.table("adjusted").collect()]


def test_a_hive_table_does_not_turn_into_text(folder, spark_home):
    settings = {"spark.master": "local[1]", "spark.sql.catalogImplementation": "hive"}
    with spark_process(folder, spark_home, settings) as call:
        status, partitions, notes = call(replace_a_hive_table)
    assert status == 0 and notes == ["two\nlines"] * 200
    assert partitions == ["label"]


def test_a_catalog_that_forgets_is_warned_of(folder, spark_home):
    command = [spark_home / "bin" / "spark-submit", "--master", "local[1]", JOBS / "apply.py"]
    variables = {"SPARK_HOME": spark_home, "PYSPARK_PYTHON": sys.executable}
    assert "catalogImplementation=hive" in run(*command, *APPLY, cwd=folder, env=variables)
