"""Point estimators, one a file."""
