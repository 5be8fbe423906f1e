from spark_fairrank.cli.commands import steps
from spark_fairrank.cli.session import Session


def run(given: steps.Given, session: Session) -> int:
    spark = session.spark
    from spark_fairrank.cli.demo import run_demo

    run_demo(spark, given.get("output", "fairrank-demo"))
    return 0
