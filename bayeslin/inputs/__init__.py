"""From a file and a formula to a design matrix."""
