"""The maximum-margin classifier and its solvers."""
