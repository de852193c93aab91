"""Measure simulation beside its peers, check its targets, and rewrite docs/performance.md.

It takes about five minutes, and needs the `bench` extra, gcc, the git history, and an otherwise
idle machine. The exit status is 1 if a target is missed.
"""

import gc
import os
import sys

if __name__ == "__main__":
    # BLAS reads these when it loads. Every figure is for one thread unless it says otherwise.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

    from publishing import verdict
    from simulation_parts import comparison, release, report, targets
    from simulation_parts.common import CASES

    gc.freeze()  # or collections during a timing walk through all that the peers imported
    with release.Rivals() as rivals:
        results = [comparison.compare(case, rivals) for case in CASES]
    running = list(targets.checks())
    checks = [*comparison.checks(results), *running]
    report.write(results, running, checks)
    sys.exit(verdict(checks))
