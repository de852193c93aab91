"""Estimate the errors of a network by running it at chosen points. Nothing here is a proof."""
