"""Labels that come in files: CSV, DARPA lists and truth files."""
