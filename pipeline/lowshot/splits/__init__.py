"""Meta-splits of the classes, and episodes."""
