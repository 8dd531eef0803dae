"""The statements that several parts share."""
