"""The parts of the third paper's model that need PyTorch."""
