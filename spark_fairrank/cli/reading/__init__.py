"""Turns --input into a DataFrame, or says why it cannot be read faithfully."""
