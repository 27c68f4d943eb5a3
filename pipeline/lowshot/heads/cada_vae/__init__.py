"""CADA-VAE and SS-CADA-VAE. Only head.py and options.py import without PyTorch."""
