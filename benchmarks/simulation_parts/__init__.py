"""The parts of `python benchmarks/simulation.py`."""
