# spark-fairrank fit --config conf/fit-xorder.yaml
# Fits score maps that rank every group fairly. A flag overrides the key of the same name.

input: data/scored.parquet      # a file, directory or glob; or input_table: risk.scored
where: split = 'calibration'    # labelled rows that the scoring model was not trained on
model: models/xorder.json       # replaced only once the new model is whole

method: xorder
score_col: score
label_col: label
group_cols: [group]             # several columns make intersectional groups
id_cols: [id]                   # makes the sample the same on every run
# weight_col: weight
# positive_label: repaid        # unless the labels are 0/1 or true/false
# score_direction: low          # if a low score means the positive label

metric: xauc                    # or prf
tolerance: 0.005                # the largest gap to allow; `frontier` shows what each costs
# lam: 0.1                      # in place of tolerance: maximise AUC - lam * gap
# reference_group: north        # keeps its scores; by default the largest group
# pool_below: 200               # fit smaller groups as one
# sample_size: 0                # count every row, in place of a sample of a million
