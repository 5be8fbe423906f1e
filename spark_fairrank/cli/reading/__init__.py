"""The rules for reading files, which hold with and without Spark."""
