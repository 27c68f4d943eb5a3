"""The files that say which video, or which span of one, has which label."""
