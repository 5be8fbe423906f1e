"""spark-submit jobs/alternatives.py ARGUMENTS, with those of `spark-fairrank alternatives`."""

import sys

from spark_fairrank.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["alternatives", *sys.argv[1:]]))
