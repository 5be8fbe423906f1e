from spark_fairrank.cli.options import Given
from spark_fairrank.cli.session import Session
from spark_fairrank.spark.demo import run_demo


def run(given: Given, session: Session) -> int:
    run_demo(session.spark, given.get("output", "fairrank-demo").rstrip("/"))
    return 0
