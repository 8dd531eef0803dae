"""Choosing and making training rows."""
