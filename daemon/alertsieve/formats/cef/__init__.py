"""The Common Event Format."""
