"""The audit: figures with intervals from a table, and the gate that judges them."""
