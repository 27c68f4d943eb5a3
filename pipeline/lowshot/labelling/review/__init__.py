"""`lowshot review`: a local page on which a person checks results, and the labeller learns."""
