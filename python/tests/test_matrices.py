"""`karush.conic` and `solve_qp`, and how arrays are taken."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import karush
from karush import conic

# On x₀ + x₁ = 1 the objective is 2x₀² − x₀ + 2, which is least at x₀ = 1/4.
P, Q, ROW = np.array([[4.0, 1.0], [1.0, 2.0]]), np.ones(2), np.ones((1, 2))
SOLUTION = [0.25, 0.75]


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        *(sp.csc_matrix, sp.csr_array, sp.coo_array, sp.lil_array, sp.dia_array, sp.dok_array, sp.bsr_array),
        lambda a: a.astype(np.int8),
        lambda a: a.astype(">f8"),
        lambda a: sp.csr_array(a, dtype=np.float32),
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: np.frombuffer(b"\0" + a.tobytes(), offset=1).reshape(a.shape),
    ],
)
def test_every_layout_gives_the_same_solution(layout):
    assert_allclose(karush.solve_qp(layout(P), Q, A=layout(ROW), b=[1]), SOLUTION)


def test_a_shape_that_cannot_be_held_is_refused():
    with pytest.raises(karush.ArgumentError, match="wide is too large"):
        karush.constant("wide", sp.csr_array((1, 2 * 10**9)))


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
def test_sparse_indices_may_be_unsorted_and_repeated(layout):
    messy = layout(([1.0, 3.0, 1.0, 2.0, 1.0], [1, 0, 0, 1, 0], [0, 3, 5]), shape=(2, 2))
    assert_allclose(karush.solve_qp(messy, Q, A=ROW, b=[1]), SOLUTION)
    assert messy.indices.tolist() == [1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("part", "place", "value"), [("indices", 1, 7), ("indices", 0, -1), ("indptr", 1, 9)]
)
def test_a_corrupt_sparse_matrix_is_refused(part, place, value):
    broken = sp.csc_array(P)
    getattr(broken, part)[place] = value
    with pytest.raises(karush.ArgumentError, match="P is corrupt"):
        karush.solve_qp(broken, Q)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"q": [1, np.nan]}, r"q\[1\] must be finite"),
        ({"q": [1j, 0]}, "q must hold real numbers"),
        ({"q": ["1", "2"]}, "q must hold real numbers"),
        ({"q": np.ma.array([1, 2], mask=[0, 1])}, "q has masked entries"),
        ({"q": np.array([np.complex128(1j), 0], dtype=object)}, "q must hold real numbers"),
        ({"P": list(np.ma.masked_equal(np.eye(2), 0))}, "P has masked entries"),
        ({"q": np.eye(2)}, "q must be a vector"),
        ({"P": np.eye(3)}, "P must have 2 columns"),
        ({"P": np.triu(P)}, r"entry \(0, 1\) of P"),
        ({"P": [[1, 2], [3]]}, "P must be an array of real numbers"),
        ({"G": [[1, np.inf]], "h": [1]}, r"G\[0, 1\] must be finite"),
        ({"G": sp.csc_array((10**12, 2))}, "G is too large"),
        ({"G": ROW}, "G is given without h"),
        ({"h": [1]}, "h must have 0 entries"),
        ({"G": ROW, "h": [np.nan]}, r"h\[0\] must be a number"),
        ({"lb": [0, np.nan]}, r"lb\[1\] must be a number"),
        ({"tolerance": 2}, "tolerance"),
        ({"threads": -1}, "threads"),
        ({"time_limit": np.nan}, "time_limit"),
        ({"method": "simplex"}, "method must be one of"),
        ({"eps_abs": 1e-3}, "no setting 'eps_abs'"),
        ({"solver": "osqp"}, "solver"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(karush.ArgumentError, match=message):
        karush.solve_qp(**{"P": P, "q": Q} | change)


def test_a_saddle_is_refused():
    with pytest.raises(karush.NotConvexError):
        karush.solve_qp(np.diag([1, -1]), Q)


def test_solve_qp_gives_nothing_but_an_optimum():
    assert_allclose(
        karush.solve_qp(P, Q, [1, 0], [np.inf], ROW, [1], lb=[0.5, 0], initvals=[0, 0]), [0.5, 0.5]
    )
    assert karush.solve_qp(P, Q, ROW, [-1], lb=0) is None
    assert karush.solve_qp(P, Q, lb=1, ub=0) is None
    assert karush.solve_qp(0 * P, Q) is None
    assert karush.solve_qp(P, Q, ROW, [-1], lb=-5, max_iterations=0) is None


@pytest.mark.parametrize(
    ("cone", "G", "h", "optimum"),
    [
        (conic.SecondOrder(3), [1, 0, 0], [0, 3, 4], 5),
        (conic.Exponential(), [0, 0, 1], [2, 1, 0], np.exp(2)),
        (conic.Power(0.25), [1, 0, 0], [0, 1, 2], 16),
        (conic.Semidefinite(2), [1, 0, 0], [0, 3 * np.sqrt(2), 2], 4.5),
    ],
)
def test_each_cone(cone, G, h, optimum):
    result = conic.solve(conic.Program([1], G=np.c_[G], h=h, cones=[cone]))
    assert result.status == "optimal"
    assert_allclose(
        [result.objective, result.row_multipliers @ h, result.row_multipliers @ G],
        [optimum, optimum, -1],
        rtol=1e-5,
    )


def test_rays_prove_what_they_claim():
    empty = conic.solve(conic.Program([0, 0], A=ROW, u=[-1], lb=0))
    assert (empty.status, empty.x, empty.objective) == ("infeasible", None, np.inf)
    assert empty.row_multipliers[0] > 0
    assert_allclose(empty.bound_multipliers, -empty.row_multipliers @ ROW)

    endless = conic.solve(conic.Program([-1, 0], A=[1, -1], l=[0], u=[0], lb=1))
    assert endless.status == "unbounded"
    assert endless.direction[0] == pytest.approx(endless.direction[1])
    assert endless.direction[0] > 0
    assert endless.x.min() >= 1


def test_a_solver_starts_warm_only_on_the_same_pattern():
    solver = conic.Solver()
    results = [
        solver.solve(conic.Program(Q, P=P, A=A, l=b, u=b)) for A, b in [(ROW, 1), (ROW, 2), ([1, 0], 1)]
    ]
    assert_allclose([result.x for result in results], [SOLUTION, [0.5, 1.5], [1, -1]])
    assert [result.algorithm for result in results[:2]] == ["interior-point", "augmented-lagrangian"]
    assert_allclose(pickle.loads(pickle.dumps(results[0])).x, SOLUTION)


def test_a_run_can_be_watched_and_stopped(capsys):
    program = conic.Program([1], G=np.c_[[0, 0, 1]], h=[2, 1, 0], cones=[conic.Exponential()])
    seen = []

    def watch(iterate):
        seen.append(iterate.iterations)
        if len(seen) == 2:
            raise StopIteration

    assert conic.solve(program, verbose=True, callback=watch).status == "interrupted"
    lines = capsys.readouterr().out.splitlines()
    assert [int(line.split()[0]) for line in lines[1:-1]] == seen
    assert lines[-1].startswith("interrupted")
