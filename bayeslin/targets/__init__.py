"""Log joints made of terms, which is what the analytic methods work on."""
