"""spark-submit jobs/fit.py ARGUMENTS, with the arguments of `spark-fairrank fit`."""

import sys

from spark_fairrank.cli.main import run

if __name__ == "__main__":
    run(["fit", *sys.argv[1:]])
