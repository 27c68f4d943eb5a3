"""The parts of CADA-VAE and SS-CADA-VAE that need PyTorch."""
