"""Draw a graph."""
