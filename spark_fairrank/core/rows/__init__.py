"""From rows to a table: finding columns, screening, sampling and binning."""
