"""Stored alerts and values as JSON and CSV, for every front end and output."""
