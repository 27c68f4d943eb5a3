"""Our own method: a Gaussian process over all cues of all streams. See docs/fusion.md."""
