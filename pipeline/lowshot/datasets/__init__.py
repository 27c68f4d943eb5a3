"""Where clips come from. Every source ends in the same clip table."""
