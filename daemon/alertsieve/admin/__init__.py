"""Installing the service, retention, and the disk's floor."""
