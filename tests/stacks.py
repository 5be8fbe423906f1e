"""The tests that run again on an older stack, because their result can differ there.

The rest is mathematics and wording that rests on no library's version.
"""

# Of these files, the tests that start Spark. Plans, casts and error classes change by release.
OF_SPARK = (
    "cli/test_csv.py",
    "cli/test_inputs.py",
    "disparities/test_reviews_on_spark.py",
    "queries/test_on_spark.py",
    "released/",
    "serving/",
    "spark/",
    "test_inputs.py",
)
# Spark 3.5 differs in more: its catalogs, its collations, its types and its way to Arrow.
OF_SPARK_3 = (
    "cli/test_commands.py",
    "cli/test_outputs.py",
    "queries/test_logs_on_spark.py",
    "segments/test_segments_on_spark.py",
    "test_datasets.py",
)
OF_MLFLOW = ("released/test_stored.py", "serving/test_mlflow", "serving/test_id_spellings.py")
# What calls into pandas, Arrow, scipy, numba or matplotlib in ways that releases have changed.
OF_LIBRARIES = (
    "auditing/test_figures.py",
    "auditing/test_what_auditors_bring.py",
    "core/",
    "disparities/test_alternatives.py",
    "disparities/test_awkward_input.py",
    "disparities/test_regression.py",
    "local/",
    "methods/test_calibration.py",
    "methods/test_every_method.py",
    "methods/test_thresholds.py",
    "methods/test_xorder.py",
    "notices/",
    "queries/test_audit.py",
    "queries/test_batches.py",
    "queries/test_rerank.py",
    "released/",
    "report/",
    "segments/test_dates.py",
    "serving/",
    "spark/test_java_21.py",
    "test_datasets.py",
    "test_inputs.py",
)


def stacks_of(file, starts_spark):
    """The markers of a test in a file, whose path is from this folder."""
    if file.startswith(OF_SPARK + OF_SPARK_3 if starts_spark else OF_LIBRARIES):
        yield "oldest"
    if file.startswith(OF_SPARK if starts_spark else OF_MLFLOW):
        yield "spark_4_0"
