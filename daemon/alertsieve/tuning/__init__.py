"""Suppressions for the sensor itself."""
