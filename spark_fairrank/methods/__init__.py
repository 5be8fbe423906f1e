"""The Method protocol, its registry, and one folder for each method."""
