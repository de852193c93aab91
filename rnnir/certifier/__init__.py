"""The certifier. It sees five arrays, a domain, a step and polynomials, and imports only the IR.

docs/certify.md has the argument for its soundness. A proof rests on these files:

    claim.py        what is to be proved, and the numbers that it is about
    rows.py         the arrays as rows, with the constants of the rounding model
    enclosure.py    what the network can return on a box; vectors.py compiles it
    taylor.py       what the polynomial is on a box
    boxes.py        the difference of the two, and how a box is cut
    search.py       covering the domain with boxes; or exhaustion.py, running every number

forecast.py only chooses how to spend the time.
"""
