"""The solver for cvxpylayers, fed as a layer feeds it. PyTorch is too large to install for this."""

import cvxpy as cp
import numpy as np
import pytest
from cvxpylayers.utils.parse_args import parse_args
from numpy.testing import assert_allclose

import karush
from karush.cvxpy.layers import Solver


class Layer:
    """Maps values of the problem's one parameter, a vector, to the solutions, and their gradients back."""

    def __init__(self, problem, solver):
        self.solver = solver
        self.context = parse_args(
            problem, problem.variables(), problem.parameters(), None, custom_solver=solver
        )
        self.maps = [self.context.reduced_P.reduced_mat, self.context.q, self.context.reduced_A.reduced_mat]
        solver.setup(self.context)

    def forward(self, values):
        padded = np.c_[values, np.ones(len(values))]
        data = [None if linear is None else padded @ linear.T for linear in self.maps]
        primal, dual, self.state = self.solver.solve_numpy_batch(*data, self.context.cone_dims, {}, True)
        return primal, dual

    def backward(self, *slopes):
        gradients = self.solver.derivative_numpy_batch(*slopes, self.state)
        return sum(
            part @ linear for part, linear in zip(gradients, self.maps, strict=True) if part is not None
        )[:, :-1]


def free(x, p):
    return cp.sum_squares(x) + p @ x, []


def quadratic(x, p):
    return cp.sum(cp.multiply(p, x**2)) - 4 * cp.sum(x), [p @ x <= p[0], x[0] == 2 * x[1]]


def second_order(x, p):
    return p @ x, [cp.norm(cp.multiply(p, x) - 1) <= p[1]]


def exponential(x, p):
    return -cp.sum(cp.entr(x)) + p @ x, [cp.sum(x) == p[2]]


def power(x, p):
    return cp.sum_squares(x + p - [1, 1, 5]), [cp.PowCone3D(x[0], x[1] + p[0], x[2], 0.3)]


def semidefinite(x, p):
    matrix = cp.bmat([[p[0], x[0], x[1]], [x[0], p[1], x[2]], [x[1], x[2], 1]])
    return cp.sum_squares(x - [3, -2, 1]) + cp.exp(x[1]), [matrix >> 0]


@pytest.mark.parametrize("state", [free, quadratic, second_order, exponential, power, semidefinite])
def test_solutions_and_their_gradients(state):
    rng, x, p = np.random.default_rng(0), cp.Variable(3), cp.Parameter(3, nonneg=True)
    objective, constraints = state(x, p)
    problem = cp.Problem(cp.Minimize(objective), constraints)
    layer, values = Layer(problem, Solver(tolerance=1e-10)), 1 + rng.random((2, 3))
    primal, dual = layer.forward(values)

    p.value = values[1]
    # SCS lists its duals as a layer expects them, but it needs a constraint.
    problem.solve(solver=cp.SCS if constraints else cp.OSQP, eps_abs=1e-9, eps_rel=1e-9)
    assert_allclose(primal[1, layer.context.var_recover[0].primal], x.value, atol=1e-5)
    assert_allclose(dual[1], problem.solver_stats.extra_stats["y"] if constraints else [], atol=1e-5)

    slopes, step = (
        (rng.normal(size=primal.shape), rng.normal(size=dual.shape)),
        1e-4 * rng.normal(size=(2, 3)),
    )
    predicted = (layer.backward(*slopes) * step).sum(axis=1)
    above, below = (
        (np.hstack(layer.forward(values + sign * step)) * np.hstack(slopes)).sum(axis=1) for sign in (1, -1)
    )
    assert_allclose(predicted, (above - below) / 2, rtol=1e-3)


def test_layers_share_a_solver_and_a_failure_names_its_problem():
    x, p, solver = cp.Variable(1), cp.Parameter(1), Solver()
    boxed = Layer(cp.Problem(cp.Minimize(x), [x >= p, x <= 1]), solver)
    other = Layer(cp.Problem(cp.Minimize(x), [x == 2 * p]), solver)
    assert_allclose([boxed.forward([[0.5]])[0], other.forward([[0.5]])[0]], [[[0.5]], [[1]]])
    with pytest.raises(karush.NotOptimalError, match=r"infeasible\nThis is problem 1"):
        boxed.forward([[0.5], [2]])
