"""What can be said of a graph: its runs in one number type, its sampled errors and its audit."""
