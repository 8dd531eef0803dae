"""The reports, as rows and as a web page."""
