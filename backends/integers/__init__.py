"""Lower a single-layer graph to integers, and prove the result by running every input.

`codes` restates the target for the input codes. `scales` gives each neuron its binary point,
`lowering` turns the rules into the rows of a `program`, and `kernel` runs that. `proof` holds every
run against the values in `reference`, and `search` chooses the width. `c` and `json` export.
"""
