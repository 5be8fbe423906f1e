# spark-fairrank apply --config conf/apply.yaml
# Copies a table, adding each model's columns. A flag overrides the key of the same name.

input: data/scored.parquet      # needs no labels; or input_table: risk.scored
# input_options:                # as Spark's reader names them
#   recursiveFileLookup: true
model:                          # applied in this order
  - models/xorder.json
  - models/thresholds.json
# require_audit: [reports/xorder.json, reports/thresholds.json]   # each must have passed its gate

output: data/adjusted           # a directory; or output_table: risk.adjusted
overwrite: true                 # earlier output stays whole until the new one is complete
# output_format: csv            # parquet by default
# partition_by: [day]
# output_options:               # as Spark's writer names them
#   compression: zstd

# These override what the models were fitted with.
engine: native                  # Spark expressions alone; pandas uses a pandas UDF. Either needs Spark
handle_invalid: error           # null or keep lets rows with unusable values through
# score_col: score
# id_cols: [id]
