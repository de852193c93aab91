"""Hold a network against the bounds on its size, and against its own contract."""
