"""What approximations are graded against: NUTS, and adaptive importance sampling."""
