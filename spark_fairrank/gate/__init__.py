"""Judges the figures of any analysis against limits."""
