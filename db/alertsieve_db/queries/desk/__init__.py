"""What analysts read and change."""
