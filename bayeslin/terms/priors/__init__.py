"""The densities that priors are made of."""
