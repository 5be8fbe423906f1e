# spark-fairrank audit --config conf/monitor.yaml
# Watches the adjusted scores day by day. It needs no labels, and so no wait for outcomes.

input: data/adjusted            # with a column, or a partition, named day
segment_cols: [day]
score_col: fair_score
group_cols: [group]
no_labels: true
# decision_col: fair_decision

html: reports/monitor.html      # opens with the trend
csv: reports/monitor.csv        # a row for each day and group, for a dashboard

# With a limit, the audit fails when any day is clearly past it.
# fail_below:
#   above_median_ratio: 0.8
