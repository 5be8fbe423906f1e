"""spark-submit jobs/audit.py ARGUMENTS, with the arguments of `spark-fairrank audit`."""

import sys

from spark_fairrank.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["audit", *sys.argv[1:]]))
