"""Errors, noise floor and verdicts."""
