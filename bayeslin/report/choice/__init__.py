"""The terminal table and the page of a choice between models."""
