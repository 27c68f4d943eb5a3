"""Frozen visual and text models, and the runtimes that run them."""
