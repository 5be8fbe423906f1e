"""spark-submit jobs/publish.py CANDIDATE TARGET [--require-audit FILE] [--accept CODES]

It runs `spark-fairrank publish --model CANDIDATE --output TARGET`.
"""

import argparse

from spark_fairrank.cli.main import run

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("candidate")
    parser.add_argument("target")
    parser.add_argument("--require-audit", metavar="FILE")
    parser.add_argument("--accept", metavar="CODES")
    paths = parser.parse_args()
    audit = [] if paths.require_audit is None else ["--require-audit", paths.require_audit]
    accept = [] if paths.accept is None else ["--accept", paths.accept]
    run(["publish", "--model", paths.candidate, "--output", paths.target, *audit, *accept])
