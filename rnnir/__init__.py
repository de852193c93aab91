"""rnnir: a compiler from polynomials to minimal ReLU recurrent networks."""
