"""What has been read already, and recognising it again."""
