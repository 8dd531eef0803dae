"""Training sets, calibration and promotion."""
