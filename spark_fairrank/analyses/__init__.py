"""The analyses. Each is a thin folder on top of the shared figures, checks, gate and report."""
