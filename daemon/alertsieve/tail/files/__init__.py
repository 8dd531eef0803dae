"""The files on disk: their bytes, changes and order."""
