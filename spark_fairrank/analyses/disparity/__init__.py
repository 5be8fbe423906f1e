"""The disparity, without the reading of rows."""
