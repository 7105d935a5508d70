"""From a file or a data frame to a table of named columns."""
