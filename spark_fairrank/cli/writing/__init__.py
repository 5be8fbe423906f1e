"""The guards of an output, which hold with and without Spark."""
