"""spark-submit jobs/audit.py ARGUMENTS, with the arguments of `spark-fairrank audit`."""

import sys

from spark_fairrank.cli.main import run

if __name__ == "__main__":
    run(["audit", *sys.argv[1:]])
