"""Columns that are held in directory names, as in ``day=2024-01-01/part-0.csv``."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from spark_fairrank.cli.disk import LISTING_OPTIONS, Disk
from spark_fairrank.core.errors import FairRankError, listing

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# As numbers, ``branch=01`` and ``branch=1`` would merge two groups. So only these are numbers.
PLAIN_NUMBER = re.compile(rf"-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?|{NULL_PARTITION}")


def partition_values(files: Iterable[str]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for file in files:
        for name, value in re.findall(r"/([^/=]+)=([^/]*)(?=/)", file):
            values[name].add(value)
    return values


def outside_partitions(
    disk: Disk, glob: str, files: Sequence[str], options: Mapping[str, str]
) -> list[str]:
    """Spark lists a file that lies beside partitions' directories, and then does not read it."""
    keys = {file: tuple(partition_values([file])) for file in files}
    if len(set(keys.values())) < 2:
        return []
    names = set(disk.partition_names(glob, files, options))
    return [file for file in files if not names <= set(keys[file])]


def check_no_partition_is_lost(
    disk: Disk, glob: str, files: Sequence[str], options: Mapping[str, str]
) -> None:
    """Spark takes no column from a directory's name that a glob has matched."""
    varying = [name for name, values in partition_values(files).items() if len(values) > 1]
    if not varying or options.keys() & set(LISTING_OPTIONS):
        return
    if lost := sorted(set(varying) - set(disk.partition_names(glob, files, options))):
        raise FairRankError(
            f"{glob} spans several values of {listing(lost)}, which the output would lack. Give "
            "the directory above them as --input or as --input-option basePath=DIRECTORY. To go on "
            "without that column, set --input-option recursiveFileLookup=true."
        )
