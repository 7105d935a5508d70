"""Every number that a result or a page shows: errors, verdicts, causes and consequences."""
