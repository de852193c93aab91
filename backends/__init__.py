"""Targets that a graph is lowered to, one module each."""
