"""The limits on what rnnir reads."""

MAX_DEGREE = 4096
