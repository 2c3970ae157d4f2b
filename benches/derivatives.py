"""Times diffcp and Moreau on the batches that `cargo bench --bench derivatives -- FOLDER` wrote.

Usage: python benches/derivatives.py FOLDER, with both packages installed. Each runs forward and backward on
one thread, at its defaults. Its gradient of the sum of x by the costs is compared with karush's.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ[variable] = "1"

import diffcp  # noqa: E402
import moreau  # noqa: E402
import numpy as np  # noqa: E402
from scipy import sparse  # noqa: E402

Array = np.ndarray
Run = Callable[[], Array]


def with_diffcp(p: Array, q: Array, a: Array, b: Array, equalities: int, cones: list[int]) -> Run:
    """diffcp differentiates linear objectives, so a quadratic one becomes a cone, as in cvxpylayers."""
    count, rows, n = a.shape
    kinds = {"z": equalities, "l": rows - equalities - sum(cones), "q": cones}
    if p.any():
        # ½‖Rx‖² ≤ t is ‖(Rx, t − ½)‖ ≤ t + ½.
        block = np.zeros((count, rows + n + 2, n + 1))
        block[:, :rows, :n] = a
        block[:, rows : rows + 2, n] = -1.0
        block[:, rows + 2 :, :n] = -np.linalg.cholesky(p).transpose(0, 2, 1)
        b = np.hstack([b, np.tile(np.r_[0.5, -0.5, np.zeros(n)], (count, 1))])
        a, q, kinds["q"] = block, np.hstack([q, np.ones((count, 1))]), [n + 2]
    matrices = [sparse.csc_matrix(own) for own in a]
    slopes = np.tile(np.arange(q.shape[1]) < n, (count, 1)).astype(float)

    def run() -> Array:
        *_, adjoint = diffcp.solve_and_derivative_batch(matrices, b, q, [kinds] * count, 1, 1)
        return np.array(adjoint(slopes, 0 * b, 0 * b)[2])[:, :n]

    return run


def with_moreau(p: Array, q: Array, a: Array, b: Array, equalities: int, cones: list[int]) -> Run:
    count, rows, n = a.shape
    hessian, matrix = sparse.csr_matrix(p[0]), sparse.csr_matrix(a[0])
    kinds = moreau.Cones(
        num_zero_cones=equalities, num_nonneg_cones=rows - equalities - sum(cones), so_cone_dims=cones
    )
    settings = moreau.Settings(device="cpu", batch_size=count, enable_grad=True)
    solver = moreau.CompiledSolver(
        n, rows, hessian.indptr, hessian.indices, matrix.indptr, matrix.indices, kinds, settings
    )

    def run() -> Array:
        solver.setup(p.reshape(count, -1)[:, : hessian.nnz], a.reshape(count, -1))
        solver.solve(q, b)
        return solver.backward(np.ones((count, n)))["dq"]

    return run


def main() -> None:
    for name in ("qp", "socp"):
        samples = json.loads((Path(sys.argv[1]) / f"{name}.json").read_text())
        q, b, expected = (np.array([sample[key] for sample in samples]) for key in ("q", "b", "gradient"))
        p, a = (
            np.array([np.reshape(sample[key], (-1, q.shape[1]), order="F") for sample in samples])
            for key in "PA"
        )
        for peer, prepare, repeats in (("Moreau", with_moreau, 3), ("diffcp", with_diffcp, 1)):
            run, seconds = prepare(p, q, a, b, samples[0]["equalities"], samples[0]["cones"]), []
            for _ in range(repeats):
                start = time.process_time()
                found = run()
                seconds.append(time.process_time() - start)
            miss = np.median(np.abs(found - expected).max(axis=1) / np.abs(expected).max(axis=1))
            timing = f"{name}: {peer} takes {min(seconds):.3f} s"
            print(f"{timing}, and its gradients differ by {miss:.0e} in the median")


if __name__ == "__main__":
    main()
