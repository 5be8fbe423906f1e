"""spark-submit jobs/disparity.py ARGUMENTS, with the arguments of `spark-fairrank disparity`."""

import sys

from spark_fairrank.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["disparity", *sys.argv[1:]]))
