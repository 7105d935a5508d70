"""Maximum likelihood over the coefficients and a likelihood's own parameters h together."""
