"""Constructions: from a polynomial on a domain to a graph with a contract."""
