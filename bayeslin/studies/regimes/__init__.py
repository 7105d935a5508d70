"""Where each method is good, as the data change."""
