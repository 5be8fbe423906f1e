# spark-fairrank fit --config conf/fit-thresholds.yaml
# Fits a decision rule for each group. A flag overrides the key of the same name.

input: data/scored.parquet      # a file, directory or glob; or input_table: risk.scored
where: split = 'calibration'    # labelled rows that the scoring model was not trained on
model: models/thresholds.json   # replaced only once the new model is whole

method: thresholds
score_col: score
label_col: label
group_cols: [group]             # several columns make intersectional groups
id_cols: [id]                   # keys the coin, so that a person always gets the same decision

constraint: equalized_odds      # or equal_opportunity, predictive_equality, demographic_parity
tolerance: 0.01                 # the largest gap to allow between two groups' rates
false_positive_cost: 1
false_negative_cost: 1
# max_selection_rate: 0.3       # a budget: the largest share of rows to select
# randomize: false              # plain thresholds with no coin; needs a wider tolerance
# min_impact_ratio: 0.8         # the four-fifths rule; alone, with constraint: none
# adverse: true                 # being selected is bad for the person: a decline, a fraud hold
# confidence: 0.95              # hold the tolerance on unseen rows; needs a wider one, or more rows
