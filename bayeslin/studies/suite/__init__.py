"""Many comparisons from one TOML file."""
