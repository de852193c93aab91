"""The analyses that the proving passes share. `facts.py` is the way in."""
