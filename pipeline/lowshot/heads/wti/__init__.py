"""The parts of the token-wise heads that need PyTorch."""
