"""What the results' outputs share."""
