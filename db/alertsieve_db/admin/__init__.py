"""Backups, roles, retention and room."""
