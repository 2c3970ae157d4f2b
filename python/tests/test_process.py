"""Living in a Python process: threads, signals, forks and optional imports."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import karush
from karush import conic

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def floor(level):
    """Two blocks that each need a solve, so the dual function uses the pool. Its value is 2·level."""
    problem = karush.Problem()
    X = problem.variable("X", (2, 2), lower=0)
    problem.minimize(karush.norm(X, axis=0).sum())
    kept = problem.constrain("floor", X[0] >= level)
    return problem.lagrangian().keeping(kept).dual_function({}).value


def endless():
    """Dual ascent with steps so short that it would take years."""
    problem = karush.Problem()
    x = problem.variable("x")
    problem.minimize(x**2)
    problem.constrain("λ", x >= 1)
    return problem.lagrangian().ascend("fixed", 1e-12, max_iterations=10**15, time_limit=60)


@posix
def test_ctrl_c_from_another_thread_ends_a_run():
    # The timer could not fire if the run held the GIL.
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless()
    assert floor(1) == pytest.approx(2)


def test_a_callback_runs_on_the_calling_thread_and_may_solve_or_raise():
    program, solver, seen = conic.Program([1], P=[[1]], A=[[2]], l=4), conic.Solver(method="admm"), []

    def watch(_):
        seen.append((threading.current_thread(), floor(3)))
        raise LookupError

    with pytest.raises(LookupError):
        solver.solve(program, callback=watch)
    assert seen == [(threading.current_thread(), pytest.approx(6))]
    assert solver.solve(program).x == pytest.approx(2)


def test_threads_and_joblib():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(floor, range(8))) == pytest.approx(2 * np.arange(8), abs=1e-6)
    solutions = joblib.Parallel(2)(joblib.delayed(karush.solve_qp)([[1]], [-k]) for k in range(3))
    assert np.ravel(solutions) == pytest.approx([0, 1, 2])


@posix
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_has_its_own_threads():
    assert floor(1) == pytest.approx(2)
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply_async(floor, [4]).get(timeout=60) == pytest.approx(8)


def test_an_exception_crosses_processes_with_its_fields():
    with pytest.raises(karush.ArgumentError) as raised:
        karush.solve_qp([[1]], [np.nan])
    twin = pickle.loads(pickle.dumps(raised.value))
    assert (type(twin), str(twin), twin.name) == (karush.ArgumentError, str(raised.value), "q[0]")


def test_the_extras_are_optional():
    script = """
import sys
sys.modules.update(cvxpy=None, sklearn=None)
from karush import *
print(solve_qp([[1]], [-2]), sum([1, 2]))
import karush.svm
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "[2.] 3\n"
    assert "karush[scikit-learn]" in run.stderr
