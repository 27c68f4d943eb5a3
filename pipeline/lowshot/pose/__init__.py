"""Keypoints as arrays: their order, tracking, and the descriptors that heads read."""
