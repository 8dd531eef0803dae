"""The whole loop on synthetic traffic."""
