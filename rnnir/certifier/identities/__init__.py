"""Certify by identities: one symbolic run bounds the error on the whole domain.

docs/certify.md has the proof. Each file uses only those above it:

    work.py         the budget, and giving up
    spans.py        intervals of rationals, and rounding them outward
    system.py       the network as rows of weights
    rounding.py     how far a row's computed sum can lie from its exact sum
    series.py       Chebyshev series in several variables
    ranges.py       the range of such a series
    forms.py        symbols, linear forms in them, and what is known of a neuron
    centres.py      the polynomial that a form is close to, and how close
    squares.py      the square rule: one step of a symbolic run
    runs.py         a symbolic run, and its error
    forever.py      all later steps of a run that repeats itself at a smaller scale
    segments.py     cutting the domain at breakpoints, and the slivers next to jumps
    fold_state.py   the fold rule's invariant, with fold_reach.py for the coefficients' intervals
    fold_start.py   why the invariant holds at level 0
    fold_level.py   why it holds at the next level
    proofs.py       choosing a rule for each output, and the answer
"""
