"""The HTML report and its plots, made from an audit's results."""
