"""The adaptive neuro-fuzzy inference system."""
