"""Native code for the recurrence, compiled by LLVM and vectorised across inputs.

A network becomes a kernel in four stages: `dependence` finds what the input can affect, `sharing`
finds repeated sums, `plan` arranges one step as loops, and `kernel` writes them as LLVM code.
`engine` runs the result. Every stage reads the weights alone.

A run on a pulse can skip what the clocks have shut: `phases` finds that, `pruning` takes it out of
the plan, `phase_kernel` writes the rest as code, and `phase_engine` runs it.
"""
