"""Measure simulation beside its peers, check its targets, and rewrite docs/performance.md.

It takes about seven minutes, and needs the `bench` extra, gcc, and an otherwise idle machine.
The exit status is 1 if a target is missed.
"""

import gc
import os
import sys

if __name__ == "__main__":
    # BLAS reads these when it loads. Every figure is for one thread unless it says otherwise.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

    from publishing import verdict
    from simulation_parts import comparison, peak, report, targets
    from simulation_parts.common import DENSE, TARGETED

    gc.freeze()  # or collections during a timing walk through all that the peers imported
    results = [comparison.compare(case) for case in (*TARGETED, DENSE)]
    running = list(targets.checks())
    report.write(results, peak.measure(), running)
    sys.exit(verdict([*comparison.checks(results), *running]))
