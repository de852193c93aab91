"""The certifier. It sees weights, a domain, a step and targets, and imports only the IR.

docs/certify.md has the argument for its soundness. question.py holds what is asked, certificate.py
the answer, and model.py the constants of rounding. Three methods find an answer.

Identities, which come first:

    identities/     one symbolic run for the whole domain, by the square rule or the fold rule
    answering.py    its bound, held against the tolerance

Boxes, in one variable, and exhaustive runs:

    claim.py        what is to be proved, and the numbers that it is about
    rows.py         the arrays as rows, with what the rounding model needs of each weight
    enclosure.py    what the network can return on a box; vectors.py compiles it
    taylor.py       what the polynomial is on a box
    boxes.py        the difference of the two, and how a box is cut
    search.py       covering the domain with boxes; or exhaustion.py, running every number

A function as the target of any of them:

    functions.py    its distance from a polynomial that stands in for it
    stand_ins.py    a finding about that polynomial, carried over to the function

forecast.py only chooses how to spend the time.
"""
