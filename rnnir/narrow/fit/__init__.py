"""Fit a function of sequences, and measure the result."""
