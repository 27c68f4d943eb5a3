"""Finding people's keypoints in frames."""
