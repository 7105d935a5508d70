"""Choosing between models: every number, warning and sentence of `choose`."""
