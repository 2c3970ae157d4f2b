"""`karush.cvxpy.Solver`, first of all on the tests that CVXPY sets every solver."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.tests import solver_test_helpers as helpers
from numpy.testing import assert_allclose

from karush import ArgumentError
from karush.cvxpy import Solver

# `test_lp_7` needs another solver's package.
STANDARD = [
    pytest.param(getattr(group, name), id=name)
    for title, group in vars(helpers).items()
    if title.startswith("StandardTest")
    for name in vars(group)
    if name.startswith("test_") and not name.startswith("test_mi_") and name != "test_lp_7"
]


@pytest.mark.parametrize("check", STANDARD)
def test_standard(check):
    check(Solver())


def projection():
    x, target = cp.Variable(3), cp.Parameter(3, value=[1, 2, -3])
    return cp.Problem(cp.Minimize(cp.sum_squares(x - target)), [x >= 0, cp.sum(x) <= 2]), x, target


def test_a_parametrised_problem_is_compiled_once_and_starts_warm():
    problem, x, target = projection()
    problem.solve(solver=Solver())
    compiled = problem._cache.param_prog
    target.value = [1, 2.5, -3]
    for warm_start, algorithm in [(True, "augmented-lagrangian"), (False, "interior-point")]:
        problem.solve(solver=Solver(), warm_start=warm_start)
        assert_allclose(x.value, [0.25, 1.75, 0], atol=1e-8)
        assert problem.solver_stats.extra_stats.algorithm == algorithm
    assert problem._cache.param_prog is compiled


def test_a_solved_problem_can_be_pickled():
    problem, *_ = projection()
    problem.solve(solver=Solver())
    assert pickle.loads(pickle.dumps(problem)).solve(solver=Solver()) == pytest.approx(9.5)


def test_options_and_statistics(capsys):
    problem, *_ = projection()
    problem.solve(solver=Solver(method="admm"), eps=1e-6, solver_verbose=True)
    statistics = problem.solver_stats
    assert (statistics.solver_name, statistics.extra_stats.algorithm) == ("KARUSH", "admm")
    assert min(statistics.num_iters, statistics.solve_time) > 0
    assert "dual objective" in capsys.readouterr().out
    with pytest.warns(UserWarning, match="inaccurate"):
        problem.solve(solver=Solver(), max_iters=1)
    assert problem.status == cp.USER_LIMIT
    with pytest.raises(ArgumentError, match="feastol"):
        problem.solve(solver=Solver(), feastol=1e-3)


def test_an_unbounded_problem_has_a_ray():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(x[0]), [x[0] == 2 * x[1]])
    assert problem.solve(solver=Solver()) == np.inf
    ray = problem.solver_stats.extra_stats.direction
    assert ray[0] == pytest.approx(2 * ray[1])
    assert ray[0] > 0


def test_limits_that_leave_no_room_are_infeasible():
    lower = cp.Parameter(value=2)
    x = cp.Variable(bounds=[lower, 1])
    problem = cp.Problem(cp.Minimize(x))
    assert problem.solve(solver=Solver()) == np.inf
    lower.value = -1
    assert problem.solve(solver=Solver()) == pytest.approx(-1)


def test_rows_that_become_bounds_keep_their_duals():
    x = cp.Variable(3)
    constraints = [x >= 0, x >= [-1, 1, -1], x <= [5, 5, 2], 2 * x <= np.inf]
    cp.Problem(cp.Minimize([3, 4, -5] @ x), constraints).solve(solver=Solver())
    assert_allclose(
        [c.dual_value for c in constraints], [[3, 0, 0], [0, 4, 0], [0, 0, 5], [0, 0, 0]], atol=1e-8
    )
    assert cp.Problem(cp.Minimize(0), [x <= -np.inf]).solve(solver=Solver()) == np.inf


def test_a_hinge_loss_gets_no_inferred_bounds():
    w = cp.Variable(2)
    losses = cp.pos(1 - cp.multiply([1, -1], np.array([[1, 0], [0, 1]]) @ w))
    assert cp.Problem(cp.Minimize(cp.sum(losses))).solve(solver=Solver()) == pytest.approx(0, abs=1e-8)


def test_a_false_promise_of_convexity_is_a_solver_error():
    saddle = cp.quad_form(cp.Variable(2), np.diag([1, -1]), assume_PSD=True)
    with pytest.raises(cp.SolverError, match="not convex"):
        cp.Problem(cp.Minimize(saddle)).solve(solver=Solver())


@pytest.mark.parametrize("solver", [Solver(), "KARUSH"])
def test_a_perspective_finds_the_solver_by_name(solver):
    x, s = cp.Variable(), cp.Variable(nonneg=True)
    problem = cp.Problem(cp.Minimize(cp.perspective(cp.square(x), s)), [x >= 3, s <= 2])
    assert problem.solve(solver=solver) == pytest.approx(4.5)


def test_integers_are_refused_by_name():
    x = cp.Variable(integer=True)
    with pytest.raises(cp.SolverError, match=r"mixed-integer.*KARUSH"):
        cp.Problem(cp.Minimize(x), [x >= 0.5]).solve(solver=Solver())
