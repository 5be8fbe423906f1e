"""Checks of files, Pipelines, requests and outputs. Each is found by the call that handles them."""

from spark_fairrank.core.notices import Check

WEAK_AUDIT = Check(
    "weak_audit",
    "refusal",
    "`--require-audit` exits with 3: no limit of the stored gate compares groups. Or an earlier "
    "release passed it, with a warning that now stops a gate.",
    "Audit again, with a limit on a gap or a ratio.",
)
ABSENT_TARGET_GROUP = Check(
    "absent_target_group",
    "refusal",
    "A group of `targetShares` never appears, and one that looks like it does. Where none looks "
    "like it, this is a warning.",
    "Spell it as the column does.",
)
TARGET_UNDER_ONE_PLACE = Check(
    "target_under_one_place",
    "warning",
    "A share of `targetShares` is under 1/`topK`, so it promises no place.",
    "Raise the share, or `topK`.",
)
GUESSED_ENCODING = Check(
    "guessed_encoding",
    "warning",
    "A file is not Unicode, and was read as Windows-1252. A command that writes rows refuses such"
    " a file.",
    "Set `--input-option encoding=NAME`.",
)
SKIPPED_LINES = Check(
    "skipped_lines",
    "warning",
    "Lines above the header of a CSV file or a sheet were skipped.",
    "Remove them from the export.",
)
HIDDEN_ROWS = Check(
    "hidden_rows",
    "warning",
    "A workbook's sheet hides or filters out rows. They are read like any other.",
    "To leave them out, copy the visible rows to a new sheet.",
)
REPEATED_HEADER = Check(
    "repeated_header", "warning", "A CSV header names a column twice.", "Rename one."
)
REFORMATTED_KEYS = Check(
    "reformatted_keys",
    "warning",
    "A group or an id looks like a number that an export changed, such as `7.0`.",
    "Mend the export.",
)
SEVERAL_MODELS = Check(
    "several_models",
    "warning",
    "The Pipeline holds several fairness models. The last was audited.",
    "For another, pass the stages up to that one.",
)
STALE_COLUMNS = Check(
    "stale_columns",
    "warning",
    "The rows had some of the Pipeline's outputs. They were computed again.",
    "Pass the rows as they were before the Pipeline.",
)
LATER_STAGES = Check(
    "later_stages",
    "note",
    "The Pipeline has stages after its last fairness model. They were not run.",
)
NO_DECISION_COLUMN = Check(
    "no_decision_column",
    "warning",
    "Without `idCols` there is no coin, so `transform` writes only the chance of selection.",
    "Set `idCols`, or fit with `randomize=False`.",
)
NATIVE_ENGINE_USED = Check(
    "native_engine_used",
    "warning",
    "This Spark and Java cannot run a pandas UDF.",
    "Set `engine='native'`, or use Java 17.",
)
NO_COIN_IN_SQL = Check(
    "no_coin_in_sql",
    "warning",
    "This dialect of `to_sql` cannot compute the coin.",
    "Use `transform` for the decision.",
)
REQUEST_KEYS_AS_TEXT = Check(
    "request_keys_as_text",
    "warning",
    "In an MLflow request, an id that looks like a time, number or boolean was read as text. The "
    "model has no signature, and its file is older than format 4.",
    "Log the model with `mlflow_signature`, or refit.",
)
REQUEST_KEYS_AS_NUMBERS = Check(
    "request_keys_as_numbers",
    "warning",
    "In an MLflow request, an id arrived as a number, and may have been text such as `007`. The "
    "model has no signature, and its file is older than format 4.",
    "Log the model with `mlflow_signature`, or refit.",
)
REQUEST_KEYS_AS_NULLS = Check(
    "request_keys_as_nulls",
    "warning",
    "In an MLflow request, a null key may have been text such as `NA`.",
    "Send JSON.",
)
REQUEST_LOST_ZONE = Check(
    "request_lost_zone",
    "warning",
    "In an MLflow request, a time arrived without its zone.",
    "Send each time with its offset.",
)
OUTPUT_FORMAT = Check(
    "output_format",
    "warning",
    "The name of `--output` suggests another format than the one written.",
    "Set `--output-format`.",
)
SWAP_STOPPED = Check(
    "swap_stopped",
    "warning",
    "An overwrite stopped halfway. The text says where the earlier output is.",
    "Run it again.",
)
CATALOG_IN_MEMORY = Check(
    "catalog_in_memory",
    "warning",
    "The catalog's entry for `--output-table` will not outlast the run.",
    "Submit with a Hive catalog.",
)
OUTPUT_OPTION_IGNORED = Check(
    "output_option_ignored",
    "warning",
    "`--output-option` was not applied, because the table's columns changed.",
    "Run it again.",
)
