"""Feature files and the per-clip cache."""
