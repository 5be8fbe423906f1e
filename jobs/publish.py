"""spark-submit jobs/publish.py CANDIDATE TARGET copies a model file on any of Spark's file systems.

A damaged model is refused, and an earlier file stays whole until the new one is complete.
"""

import argparse

from pyspark.sql import SparkSession

import spark_fairrank

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("candidate")
    parser.add_argument("target")
    paths = parser.parse_args()
    with SparkSession.builder.getOrCreate():
        try:
            spark_fairrank.load(paths.candidate).to_json(paths.target)
        except spark_fairrank.FairRankError as error:
            parser.exit(2, f"error: {error}\n")
    print(f"Wrote {paths.target}")
