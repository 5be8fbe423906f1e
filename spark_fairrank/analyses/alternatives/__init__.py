"""The search for a fairer score, without the reading of rows."""
