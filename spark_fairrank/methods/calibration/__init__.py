"""Scores that mean the same in every group: each group's chance of being positive."""
