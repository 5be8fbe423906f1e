"""A command on Spark. No other part of the command line imports PySpark at its top."""
