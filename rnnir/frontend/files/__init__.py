"""Files of coefficients and of points."""
