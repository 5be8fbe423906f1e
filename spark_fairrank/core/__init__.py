"""Tables, metrics, fitted rules and the model file, on numpy alone."""
