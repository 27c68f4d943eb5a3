"""Training an encoder on pixels."""
