"""Storing alerts and read positions."""
