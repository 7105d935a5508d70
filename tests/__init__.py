"""A package, so that `tests.zoo` is found even where some library has installed its own `tests`."""
