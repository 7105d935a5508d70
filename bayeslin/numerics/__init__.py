"""Newton, factorisations and quadrature. Knows no statistics."""
