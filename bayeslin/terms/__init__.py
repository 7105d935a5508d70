"""Scalar factors of a linear projection: likelihoods and priors."""
