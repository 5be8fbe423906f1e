"""A table in, a fitted rule out."""
