"""What each kind of block does, in a line that the report shows to a newcomer.

A construction that brings a new kind adds its line here. A test checks that none is missing.
"""

BLOCK_KINDS = {
    "address": "Counts the rounds of the loop, and so selects the next coefficient in the table.",
    "cell": "Holds coefficients of the polynomial on a small interval around the input.",
    "clock": "Supplies constants, and signals that time the other blocks. No input reaches it.",
    "dummy": "Stays at zero, and only pads a composition to the shape that the paper prints.",
    "fold": "Tracks where the input lies in the current interval, and so picks the half to keep.",
    "gate": "Lets a value through at some steps or for some inputs, and shuts it off otherwise.",
    "hold": "Takes each finished answer, and keeps it at the output until the next is ready.",
    "identity": "Keeps a value unchanged, with one neuron for each sign that it can take.",
    "imported": "Weights from elsewhere, whose structure is not known.",
    "input": "Stores the input, which arrives at step 0 only, for the blocks that need it later.",
    "loop": "Holds the running values of the recurrence that adds up the polynomial.",
    "ramp": "Measures how far the input lies beyond a fixed point of the domain.",
    "square": "Squares a number, and may divide by another, as a sum of ever finer zigzags.",
    "sum": "Adds up a result over the steps.",
    "table": "Stores the coefficients in its weights, and gives out the one that is selected.",
}
