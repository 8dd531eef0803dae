"""Patterns: learning them from false labels, matching them, and what speaks against hiding."""
