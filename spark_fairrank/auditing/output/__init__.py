"""Shows an audit's results as text, JSON, a table, plots and an HTML report."""
