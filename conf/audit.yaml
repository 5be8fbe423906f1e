# spark-fairrank audit --config conf/audit.yaml
# Measures fairness and gates a pipeline. A flag overrides the key of the same name.

input: data/scored.parquet      # or input_table: risk.scored
where: split = 'test'           # rows that the model was not fitted on
model: models/xorder.json       # before and after; the column names default to the model's

# Without a model, name the columns, and at most one source of decisions.
# group_cols: [group]
# decision_col: approved        # or probability_col: chance, or threshold: 0.5
# no_labels: true               # only the figures that need no outcome
# adverse: true                 # being selected is bad for the person: a decline, a fraud hold
# cluster_cols: [customer]      # rows that are not independent

json: reports/audit.json        # reports are written even when the gate fails
html: reports/audit.html
# csv: reports/audit.csv

# Exit status 0 if each figure's whole interval is on the good side, 3 if one is wholly on the
# bad side, and otherwise 4: too little data to tell.
confidence: 0.95
fail_above:
  xauc_gap: 0.1
fail_below:
  auc: 0.65
