"""The papers' experiments. The daemon never imports them."""
