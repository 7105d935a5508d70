"""Approximations, one a file: each a plain function from a target to a fit."""
