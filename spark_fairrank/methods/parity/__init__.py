"""Scores that are fair at every threshold: each group's quantiles sent to common ones."""
