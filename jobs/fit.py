"""spark-submit jobs/fit.py ARGUMENTS, with the arguments of `spark-fairrank fit`."""

import sys

from spark_fairrank.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["fit", *sys.argv[1:]]))
