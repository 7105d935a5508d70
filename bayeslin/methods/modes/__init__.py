"""The search for every mode and shoulder that holds mass."""
