"""A command in this process, by Arrow and ``spark_fairrank.local``."""
