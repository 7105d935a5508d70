"""Models with group effects."""
