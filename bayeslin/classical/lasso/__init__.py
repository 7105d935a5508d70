"""The Lasso: its exact path, and the mode under a Laplace prior."""
