"""What a gate judges: the groups' sums, what is missing from them, and their dates."""
