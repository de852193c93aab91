"""Fit polynomials to a function of one variable."""
