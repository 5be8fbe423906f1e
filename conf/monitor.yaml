# spark-fairrank audit --config conf/monitor.yaml
# Watches the adjusted scores day by day. It needs no labels, and so no wait for outcomes.

input: data/adjusted            # with a column, or a partition, named day
segment_cols: [day]
score_col: fair_score
group_cols: [group]
no_labels: true
# decision_col: fair_decision

html: reports/monitor.html      # opens with the verdict and the trend
csv: reports/monitor.csv        # a row for each day and group, for a dashboard

# The average over the days must pass. One day, or the latest days together, can still fail.
gate_segments: together
as_of: today                    # a stalled feed cannot pass; a scheduler gives --as-of DAY
min_group_share: 0.02           # smaller groups are judged as one
fail_below:
  above_median_ratio: 0.8       # with decision_col, limit impact_ratio
