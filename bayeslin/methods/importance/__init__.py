"""The importance-sampling reference."""
