"""Run lowered networks, in floats or in exact rationals."""
