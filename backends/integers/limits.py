"""The word lengths on offer."""

MIN_BITS, MAX_BITS = 8, 24
"""Of the input and the output. The proof runs 2^bits inputs."""

MIN_WIDTH, MAX_WIDTH = 4, 40
"""Of a neuron. Its weights get what is left of 64 bits, so the best accuracy lies near 33."""
