"""Classifiers on cached features, one method a file. A head sees arrays only."""
