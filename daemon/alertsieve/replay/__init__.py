"""Measuring what would have been hidden, with a simulated analyst."""
