"""spark-submit jobs/apply.py ARGUMENTS, with the arguments of `spark-fairrank apply`."""

import sys

from spark_fairrank.cli.main import run

if __name__ == "__main__":
    run(["apply", *sys.argv[1:]])
