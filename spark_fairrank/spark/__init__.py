"""The Spark layer: stages, reading tables, the two engines and the audit."""
