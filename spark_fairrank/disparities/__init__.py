"""Differences from a reference group after controls, and the search for a fairer score."""
