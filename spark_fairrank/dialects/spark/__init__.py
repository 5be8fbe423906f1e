"""Spark SQL, from which the engines and the passes over a table are also built."""
