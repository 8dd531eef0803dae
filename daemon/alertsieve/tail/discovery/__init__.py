"""Which files the configured paths mean, and which of them are one source."""
