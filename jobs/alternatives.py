"""spark-submit jobs/alternatives.py ARGUMENTS, with those of `spark-fairrank alternatives`."""

import sys

from spark_fairrank.cli.main import run

if __name__ == "__main__":
    run(["alternatives", *sys.argv[1:]])
