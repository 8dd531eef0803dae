"""Tables, views, and keeping them at this version."""
