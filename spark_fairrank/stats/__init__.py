"""Intervals, variances and tests. This package holds numbers only, and no wording."""
