"""The sections of the pages, one a file."""
