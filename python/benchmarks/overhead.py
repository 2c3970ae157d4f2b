"""What a caller pays for Python: on a tiny QP, and on an SVM.

Run as `OMP_NUM_THREADS=1 python python/benchmarks/overhead.py`.
"""

import time
import timeit
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_classification

import karush
from karush import _native, conic

REPEATS = 9


def tiny_qp(name: str, layout: Callable[[Any], Any]) -> None:
    P, q = layout([[4.0, 1.0], [1.0, 2.0]]), np.array([1.0, 1.0])
    G, h, A, b = layout(-np.eye(2)), np.zeros(2), layout([[1.0, 1.0]]), np.ones(1)
    program = conic.Program(q, P=P, A=[[-1, 0], [0, -1], [1, 1]], l=[-np.inf, -np.inf, 1], u=[0, 0, 1])
    # Rust's clock covers its solve alone, so building and checking the program count against Python.
    rust = min(conic.solve(program).seconds for _ in range(5000))
    python = min(timeit.repeat(lambda: karush.solve_qp(P, q, G, h, A, b), number=1, repeat=5000))
    print(f"solve_qp, {name}: {1e6 * python:.0f} µs, of which {1e6 * (python - rust):.0f} are not the solve")


def svm(rows: int, features: int) -> None:
    X, y = make_classification(rows, features, n_informative=features // 2, random_state=0)
    train, rust = _native.Machine.train, []

    def timed_train(*arguments: Any) -> Any:
        start = time.process_time()
        fit = train(*arguments)
        rust.append(time.process_time() - start)
        return fit

    model = karush.svm.SVC()
    with mock.patch.object(_native.Machine, "train", timed_train):
        python = timeit.repeat(lambda: model.fit(X, y), timer=time.process_time, number=1, repeat=REPEATS)
    # A Rust program would also have to copy the rows into a `Dataset`, and to free it.
    copying = min(timeit.repeat(lambda: _native.Points(X), timer=time.process_time, number=1, repeat=REPEATS))
    alone, whole = (np.median(np.divide(python, np.add(rust, extra))) for extra in (0, copying))
    ratios = f"{alone:.3f} times the Rust training, and {whole:.3f} with its copy of the rows"
    print(f"SVC.fit, {rows} × {features}: {min(python):.3f} s of CPU, {ratios}")


if __name__ == "__main__":
    tiny_qp("dense", np.array)
    tiny_qp("sparse", sp.csc_array)
    for shape in [(5000, 20), (20000, 20), (5000, 500)]:
        svm(*shape)
