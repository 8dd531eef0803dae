"""Snort's binary spools."""
