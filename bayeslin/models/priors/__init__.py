"""From the priors that a user wrote to their two writings."""
