"""The loops that join videos, encoders and the store."""
