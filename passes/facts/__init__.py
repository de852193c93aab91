"""The analyses that the proving passes share. `prover.py` is the way in."""
