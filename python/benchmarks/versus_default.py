"""Times `problem.solve` with karush and with CVXPY's default solver, and checks `from_cvxpy` on each model.

Run as `OMP_NUM_THREADS=1 python python/benchmarks/versus_default.py [REPEATS [MODEL...]]`.
"""

import sys
import time
from collections.abc import Callable

import cvxpy as cp
import numpy as np
from models import MODELS

import karush


def timed(build: Callable[[], cp.Problem], solver: object, repeats: int) -> tuple[float, cp.Problem]:
    """The least CPU time of a first solve, compilation included, and the solved problem."""
    times = []
    for _ in range(repeats):
        problem = build()
        start = time.process_time()
        problem.solve(solver=solver)
        times.append(time.process_time() - start)
    return min(times), problem


def distance(found: np.ndarray | float, expected: np.ndarray | float) -> float:
    return np.abs(found - expected).max(initial=0) / max(1, np.abs(expected).max(initial=0))


def main(repeats: str = "3", *names: str) -> None:
    print(f"{'model':27}{'default':>16}{'karush':>9}{'ratio':>7}{'differs':>9}  from_cvxpy: optimum, duals")
    ratios = []
    for name in names or MODELS:
        (theirs, default), (ours, problem) = (
            timed(MODELS[name], solver, int(repeats)) for solver in (None, karush.cvxpy.Solver())
        )
        ratios.append(ours / theirs)
        line = f"{name:27}{default.solver_stats.solver_name:>9}{theirs:7.3f}{ours:9.3f}{ratios[-1]:7.2f}"
        line += f"{distance(default.value, problem.value):9.0e}  {problem.status}"
        outcome = karush.from_cvxpy(problem).solve()
        if outcome.status == "optimal":
            duals = [distance(outcome.multiplier(c), c.dual_value) for c in problem.constraints]
            line += f"{distance(outcome.objective, problem.value):7.0e}{max(duals, default=0):7.0e}"
        print(line, outcome.status, flush=True)
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.2f}, largest {max(ratios):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
