"""Methods for models with group effects."""
