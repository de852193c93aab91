"""Native code for the recurrence, compiled by LLVM and vectorised across inputs.

A network becomes a kernel in four stages: `dependence` finds what the input can affect, `sharing`
finds repeated sums, `plan` arranges one step as loops, and `kernel` writes them as LLVM code.
`engine` runs the result. Every stage reads the weights alone.
"""
