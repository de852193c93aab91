"""Other libraries' arrays, polynomials and expressions."""
