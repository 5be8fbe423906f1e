"""spark-submit jobs/apply.py ARGUMENTS, with the arguments of `spark-fairrank apply`."""

import sys

from spark_fairrank.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["apply", *sys.argv[1:]]))
