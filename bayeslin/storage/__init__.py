"""What is written to disk and read back: saved fits, ArviZ's trees, whole files."""
