"""Experiments: fitting, scoring and intervals."""
