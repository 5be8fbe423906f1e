"""spark-submit jobs/publish.py CANDIDATE TARGET copies a model file on any of Spark's file systems.

A damaged model is refused, and an earlier file stays whole until the new one is complete.
With --require-audit FILE it exits with 3, as `apply` does, unless that audit passed this model.
"""

import argparse

from pyspark.sql import SparkSession

import spark_fairrank
from spark_fairrank.auditing.approval import missing_approval
from spark_fairrank.methods.registry import read_model

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("candidate")
    parser.add_argument("target")
    parser.add_argument("--require-audit", metavar="FILE")
    paths = parser.parse_args()
    with SparkSession.builder.getOrCreate():
        try:
            if paths.require_audit is not None:
                models = {paths.candidate: read_model(paths.candidate)}
                if refusal := missing_approval(models, [paths.require_audit]):
                    parser.exit(3, f"error: {refusal}\n")
            spark_fairrank.load(paths.candidate).to_json(paths.target)
        except spark_fairrank.FairRankError as error:
            parser.exit(2, f"error: {error}\n")
    print(f"Wrote {paths.target}")
