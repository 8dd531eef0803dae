"""The commands about what is learnt from labels."""
