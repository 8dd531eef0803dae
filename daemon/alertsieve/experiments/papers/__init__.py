"""One experiment for each paper, and the figures that the papers give."""
