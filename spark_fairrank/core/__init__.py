"""What all methods share: settings, rows, the table, rules and the model file, on numpy alone."""
