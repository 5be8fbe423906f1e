"""Writes a DataFrame so that a failed run leaves the earlier output whole."""
