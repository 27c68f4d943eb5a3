"""Frame sampling: a video file in, upright uint8 frames out."""
