"""Many comparisons at once: suites of them, and two simulation studies."""
