"""What loggers and forwarders put around a record."""
