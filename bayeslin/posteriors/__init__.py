"""The distributions that methods return."""
