"""The table of scores, and the rankings and rates that are read from it."""
