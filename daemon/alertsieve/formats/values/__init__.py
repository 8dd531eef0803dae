"""Reading the values that all formats share, a column at a time."""
