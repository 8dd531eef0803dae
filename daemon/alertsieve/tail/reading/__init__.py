"""One job on one file: locate its new bytes, read them, and settle its last record."""
