"""The Spark layer: stages, calibration, the two engines and the audit."""
