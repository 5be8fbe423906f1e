"""spark-submit jobs/disparity.py ARGUMENTS, with the arguments of `spark-fairrank disparity`."""

import sys

from spark_fairrank.cli.main import run

if __name__ == "__main__":
    run(["disparity", *sys.argv[1:]])
