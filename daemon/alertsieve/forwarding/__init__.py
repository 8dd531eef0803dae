"""Sending alerts to outputs, and exporting them."""
