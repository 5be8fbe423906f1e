"""A model as SQL text, for Spark, DuckDB and PostgreSQL. Nothing here needs any of them."""
