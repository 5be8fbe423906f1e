"""Reaches the machine and the running Spark session. Only a remote path imports pyspark."""
