"""The tables and figures of the three papers, for the dataset at hand."""
