"""A translated model has the values, the optimum and the duals that CVXPY finds with Clarabel."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from models import MODELS
from numpy.testing import assert_allclose

import karush

A = np.arange(6.0).reshape(2, 3) - 1


def assert_same_answer(problem):
    outcome = karush.from_cvxpy(problem).solve()
    assert all(variable.value is None for variable in problem.variables())
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    assert outcome.objective == pytest.approx(problem.value, rel=1e-6, abs=1e-6)
    for constraint in problem.constraints:
        found, expected = outcome.multiplier(constraint), constraint.dual_value
        if isinstance(constraint, cp.SOC | cp.RSOC):
            found, expected = np.ravel(found), np.concatenate([np.ravel(part) for part in expected])
        assert_allclose(found, expected, atol=1e-3, rtol=1e-3)
    return outcome


@pytest.mark.parametrize("name", MODELS)
def test_the_benchmarks_in_small(name):
    problem = MODELS[name](0.1 if name in ("graphical_lasso", "matrix_completion", "maximum_cut") else 0.005)
    objective = assert_same_answer(problem).objective
    assert problem.solve(solver=karush.cvxpy.Solver()) == pytest.approx(objective, rel=1e-6, abs=1e-6)
    assert karush.from_cvxpy(problem).dual().solve().objective == pytest.approx(objective, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(
    "formula",
    [
        lambda X, x: X[::-1, 1:] + X[1, -1] + X[[0, 1], [2, 0]],
        lambda X, x: X[A > 0] / 2 + x[None, :1][0, 0],
        lambda X, x: cp.reshape(X, (3, 2), order="C") - cp.reshape(X, (3, 2), order="F") + X.T,
        lambda X, x: cp.bmat([[X, A], [A, -X]]),
        lambda X, x: cp.hstack([x, X[0]]) + cp.concatenate([X[1], x]),
        lambda X, x: cp.vstack([x, X]) @ A[0],
        lambda X, x: sp.csr_array(A) @ x + x @ A.T + cp.multiply(sp.csr_array(A), X) @ A[0],
        lambda X, x: cp.sum(X, axis=0, keepdims=True) + cp.sum(X, axis=1, keepdims=True) + cp.mean(X),
        lambda X, x: cp.cumsum(X, axis=1) + cp.cumsum(X, axis=0) + cp.cumsum(x),
        lambda X, x: cp.diag(x, 1) + cp.diag(x, -1) + cp.diag(cp.diag(A.T @ X, 1), 2),
        lambda X, x: (
            cp.sum(cp.multiply(cp.vec(cp.upper_tri(A.T @ X), order="F"), [1, 2, 4]))
            + cp.trace(A.T @ X)
            + cp.diff(x, 2)
        ),
        lambda X, x: cp.kron(A, X) + cp.kron(X, A),
        lambda X, x: cp.convolve(np.array([1.0, 2.0]), x),
        lambda X, x: cp.transpose(cp.stack([X, 2 * X]), (2, 0, 1)) + cp.broadcast_to(x[:2], (3, 2, 2)),
        lambda X, x: cp.abs(X - 1) + cp.pos(X - 1) + cp.neg(X - 1) + cp.maximum(X, x, 1) - cp.minimum(X, 1),
        lambda X, x: cp.exp(X) - cp.log(X) - cp.log1p(X) + cp.logistic(X) - cp.entr(X) + cp.huber(X, 0.7),
        lambda X, x: cp.kl_div(X, x) + cp.rel_entr(x, X) + cp.scalene(X - 1, 2, 3),
        lambda X, x: X**2 + X**3 + X**-1 - X**0.3 + cp.inv_pos(X) - cp.sqrt(X) + X**1 + X**0,
        lambda X, x: (
            cp.norm(X, "fro") + cp.norm(X, 1) + cp.norm(X, "inf") + cp.norm(X, 2) + cp.norm(X, "nuc")
        ),
        lambda X, x: cp.norm(X, 2, axis=0) + cp.norm1(X, axis=0) + cp.norm_inf(X, axis=0) + cp.pnorm(x, 3),
        lambda X, x: cp.max(X, axis=1) - cp.min(X, axis=1) + cp.log_sum_exp(X, axis=1) + cp.tv(X),
        lambda X, x: cp.sum_largest(X, 2) + cp.sum_largest(x, 1.5) - cp.sum_smallest(X, 0.5),
        lambda X, x: cp.geo_mean(x, [1, 0, 3]) + cp.geo_mean(X) + cp.geo_mean(X, [1, 2], axis=0),
        lambda X, x: (
            cp.sum_squares(X, axis=1) + cp.quad_over_lin(X, x[0]) + cp.quad_over_lin(X, x[1], axis=1)
        ),
        lambda X, x: cp.quad_form(x, A.T @ A) + cp.std(x) + cp.norm(A @ A.T),
        lambda X, x: cp.matrix_frac(X.T, cp.diag(x)) + cp.matrix_frac(x, cp.diag(x)) + cp.tr_inv(cp.diag(x)),
        lambda X, x: cp.lambda_min(cp.diag(x)) + cp.log_det(cp.diag(x)),
    ],
)
def test_each_atom_keeps_its_value(formula):
    rng = np.random.default_rng(0)
    values = {leaf: 0.5 + rng.random(leaf.shape) for leaf in (cp.Variable((2, 3)), cp.Variable(3))}
    expression = formula(*values)
    translated = karush.from_cvxpy(cp.Problem(cp.Minimize(0), [expression <= 0, *(x >= 0 for x in values)]))
    for leaf, value in values.items():
        leaf.value = value
    assert_allclose(translated.point(values)[expression], expression.value, strict=True)


@pytest.mark.parametrize(
    "constraint",
    [
        lambda X: cp.Zero(X[0] - 1),
        lambda X: cp.NonNeg(X - 2),
        lambda X: np.array([1, np.inf, 0]) >= X,
        lambda X: cp.Constant(1) == X[0, 0] + X[1, 1],
        lambda X: X[:, :2] >> 4 * np.eye(2),
        lambda X: cp.SOC(X[0, 0], X[1]),
        lambda X: cp.SOC(X[0], X / 2 + 1),
        lambda X: cp.RSOC(X[0, 0], X[0, 1], X[1]),
        lambda X: cp.ExpCone(X[0], np.ones(3), X[1]),
        lambda X: cp.PowCone3D(X[0], X[1], np.full(3, 5), [0.2, 0.5, 0.7]),
        lambda X: cp.power(X, 3) <= 1,
        lambda X: cp.lambda_max(X[:, :2]) <= 1,
    ],
)
def test_each_constraint_keeps_its_dual_and_its_domain(constraint):
    X = cp.Variable((2, 3))
    assert_same_answer(cp.Problem(cp.Maximize(-cp.sum_squares(X - A)), [constraint(X)]))


@pytest.mark.parametrize(
    "attributes",
    [
        {"nonneg": True},
        {"nonpos": True},
        {"bounds": [np.array([[0, 1], [2, 3]]), 3.5]},
        {"bounds": [-2, 1], "nonneg": True},
        {"bounds": [cp.Parameter(value=0.5), None]},
        {"symmetric": True},
        {"PSD": True},
        {"NSD": True},
        {"diag": True},
        {"sparsity": ([0, 1], [1, 1])},
    ],
)
@pytest.mark.filterwarnings("ignore:.*sparse CVXPY expression")
def test_each_attribute(attributes):
    X = cp.Variable((2, 2), **attributes)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X - np.array([[-1, 3], [5, 2]]))))
    assert_allclose(assert_same_answer(problem).value(X), sp.csr_array(X.value).toarray(), atol=1e-4)


def test_data_have_their_declared_shape():
    x, column = cp.Variable((3, 1)), cp.upper_tri(np.arange(9.0).reshape(3, 3))
    norm = cp.pnorm(sp.csc_array([[3.0, 0], [0, 4]]))
    for floor, least in [(column, 8), (column + np.ones((3, 1)), 11), (norm, 15)]:
        outcome = karush.from_cvxpy(cp.Problem(cp.Minimize(cp.sum(x)), [x >= floor])).solve()
        assert outcome.objective == pytest.approx(least)


def test_a_declared_sign_counts_in_the_rules():
    x, y = cp.Variable(nonneg=True), cp.Variable()
    assert_same_answer(cp.Problem(cp.Minimize(cp.square(x + cp.exp(y)) - x - y)))


def test_names_and_parameters_are_kept():
    x, floor = cp.Variable(2, name="x"), cp.Parameter(name="floor", value=1, nonneg=True)
    constraints = [(cp.sum(x) >= floor).set_label("need"), x[0] == x[1], x <= 9]
    translated = karush.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(x)), constraints))
    assert [variable.name for variable in translated.dual().variables] == ["need", "μ1", "λ2"]
    translated.set_parameter(floor, 4)
    assert translated.solve().multiplier("need") == pytest.approx(4)
    assert translated.lagrangian().dual_function({constraints[0]: 4}).value == pytest.approx(8)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (lambda x: cp.xexp(x) <= 1, "the atom `xexp`, in the constraint `λ0`"),
        (lambda x: cp.pnorm(x, 0.5) >= 1, "`pnorm` with p = 0.5"),
        (lambda x: cp.transforms.indicator([x >= 0]) <= 1, "the atom `indicator`"),
        (lambda x: cp.FiniteSet(x, [1, 2]), "FiniteSet"),
        (lambda x: x == cp.Variable(2, name="k", boolean=True), "`k` is an integer variable"),
        (lambda x: x == cp.Variable(2, name="z", complex=True), "complex.*`z`"),
    ],
)
def test_what_has_no_translation_is_named(constraint, message):
    with pytest.raises(karush.UnsupportedError, match=message):
        karush.from_cvxpy(cp.Problem(cp.Minimize(0), [constraint(cp.Variable(2))]))
