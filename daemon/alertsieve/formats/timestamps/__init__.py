"""Dates, times, zones and missing years."""
