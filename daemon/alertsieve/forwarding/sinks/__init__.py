"""Where an output's lines go: one module a kind of receiver."""
