"""The audit: from a table of scores to its figures, text, JSON and report."""
