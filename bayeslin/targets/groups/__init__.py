"""Targets with group effects."""
