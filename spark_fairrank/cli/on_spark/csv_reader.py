"""Reads CSV as text, so that 007 and NA stay as typed, whatever each file's layout."""

from collections.abc import Mapping
from functools import partial, reduce
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.cli.disk import shown
from spark_fairrank.cli.failures import FURTHER_DOWN, SOME_FILE
from spark_fairrank.cli.on_spark.csv_records import Records
from spark_fairrank.cli.on_spark.filesystem import FileSystem
from spark_fairrank.cli.reading.csv_files import checked_options, lay_out
from spark_fairrank.cli.reading.csv_layout import Layout
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.cli.session import Session
from spark_fairrank.runtime.paths import literal_glob


def read_csv(
    session: Session, glob: str, files: list[str], given: Mapping[str, str], needs: Needed
) -> tuple[DataFrame, list[dict[str, str]]]:
    """The rows, and for each layout the text of each column's first values, a line each."""
    disk, options = FileSystem(session.spark), checked_options(given)
    groups, samples, _ = lay_out(disk.head, files, options, needs)
    partitions = disk.partition_names(glob, files, options)
    frames = []
    for layout, members in groups.items():
        paths, group_options = [glob], dict(options)
        if len(members) < len(files):
            paths = [literal_glob(file) for file in members]
            if partitions:
                group_options.setdefault("basepath", members[0].rpartition(f"/{partitions[0]}=")[0])
        frames.append(Records(disk.spark, layout, group_options, needs).rows(paths, partitions))

    session.with_place = partial(_with_place, disk.spark, groups, options, needs)
    return reduce(lambda first, second: first.unionByName(second), frames), samples


def _with_place(
    spark: SparkSession,
    groups: Mapping[Layout, list[str]],
    options: Mapping[str, str],
    needs: Needed,
    message: str,
) -> str:
    """An executor's message about a bad record, with the place that it could not know."""
    named, marked, fault = message.partition(FURTHER_DOWN)
    for layout, files in groups.items() if marked else ():
        if named != SOME_FILE:
            files = [file for file in files if shown(file) in (named, unquote(named))]
        if files and (place := Records(spark, layout, options, needs).place_of(fault, files)):
            return f"{place},{fault}"
    return message
