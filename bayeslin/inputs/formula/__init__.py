"""From a formula's text to its terms, and their values on a table."""
