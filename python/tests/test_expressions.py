"""An expression has the value that NumPy gives for the same numbers."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose

import karush

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
shapes = arrays.array_shapes(min_dims=0, max_dims=3, max_side=3)


def assert_agrees(ours, theirs, *shapes):
    problem, rng = karush.Problem(), np.random.default_rng(0)
    values = {problem.variable("x", shape): 0.5 + rng.random(shape) for shape in shapes}
    found, expected = ours(*values), theirs(*map(np.asarray, values.values()))
    assert found.shape == np.shape(expected)
    assert_allclose(problem.point(values)[found], expected, atol=1e-12, strict=True)


@seeded
@given(arrays.mutually_broadcastable_shapes(num_shapes=3, max_dims=3, max_side=3))
def test_broadcasting(operands):
    *variables, shape = operands.input_shapes
    data = 1.0 + np.arange(np.prod(shape)).reshape(shape)

    def formula(x, y):
        return data * x - y / data + (2 - x) * y + abs(-y) ** 2

    assert_agrees(formula, formula, *variables)


@seeded
@given(st.data(), arrays.array_shapes(max_dims=3, max_side=4))
def test_indexing(data, shape):
    masks = arrays.arrays(bool, shape)
    key = data.draw(
        arrays.basic_indices(shape, allow_newaxis=True) | arrays.integer_array_indices(shape) | masks
    )
    assert_agrees(lambda x: x[key], lambda x: x[key], shape)


@seeded
@given(st.data(), shapes, st.booleans())
def test_reductions(data, shape, keepdims):
    along = {"axis": data.draw(st.none() | arrays.valid_tuple_axes(len(shape))), "keepdims": keepdims}
    if shape:
        along["axis"] = data.draw(st.just(along["axis"]) | st.integers(-len(shape), len(shape) - 1))
    for ours, theirs in [
        (karush.sum, np.sum),
        (karush.Expression.mean, np.mean),
        (karush.max, np.max),
        (karush.min, np.min),
        (karush.norm, lambda x, **along: np.sqrt(np.sum(x**2, **along))),
        (karush.log_sum_exp, lambda x, **along: np.log(np.sum(np.exp(x), **along))),
        (karush.geo_mean, lambda x, **along: np.exp(np.mean(np.log(x), **along))),
    ]:
        assert_agrees(lambda x, f=ours: f(x, **along), lambda x, f=theirs: f(x, **along), shape)


A = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    "formula",
    [
        lambda m, X, x: A @ x,
        lambda m, X, x: x @ A.T,
        lambda m, X, x: X @ A.T,
        lambda m, X, x: A.T @ X,
        lambda m, X, x: [1, 2] @ X @ [3, 4, 5],
        lambda m, X, x: x @ A.T @ A @ x,
        lambda m, X, x: sp.csr_array(A) @ x + sp.csc_matrix(A) @ x + x @ sp.coo_array(A.T),
        lambda m, X, x: X[:1, :1] @ A[:1],
        lambda m, X, x: X.reshape(3, 2) + X.reshape((3, -1), order="F") + X.T,
        lambda m, X, x: X.flatten(),
        lambda m, X, x: sum(row for row in X),
        lambda m, X, x: m.hstack([x, 1, X[0, 1]]),
        lambda m, X, x: m.hstack([X, A]),
        lambda m, X, x: m.vstack([x, X]),
        lambda m, X, x: m.concatenate([X, x[None]], 0),
        lambda m, X, x: m.block([[X, X[:, :1]], [x, 7]]),
        lambda m, X, x: m.diag(x) + m.trace(A.T @ X),
        lambda m, X, x: m.diag(X),
        lambda m, X, x: m.cumsum(X),
        lambda m, X, x: m.cumsum(X, 0) + m.cumsum(X, 1) + m.cumsum(x[None], 0),
        lambda m, X, x: m.diff(X, 2) + m.diff(X, axis=0),
        lambda m, X, x: m.maximum(X, x) + m.minimum(x, 1) + m.exp(X) + m.log(x) + m.sqrt(X) + x**-1.5,
    ],
)
def test_numpys_functions(formula):
    assert_agrees(lambda *x: formula(karush, *x), lambda *x: formula(np, *x), (2, 3), (3,))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda X: karush.power(-X, 3), lambda X: X**3),
        (lambda X: karush.inv_pos(X) + karush.pos(X - 1), lambda X: 1 / X + np.maximum(X - 1, 0)),
        (karush.hinge, lambda X: np.maximum(1 - X, 0)),
        (lambda X: karush.huber(X, 0.9), lambda X: 2 * scipy.special.huber(0.9, X)),
        (karush.logistic, lambda X: np.log1p(np.exp(X))),
        (karush.entropy, scipy.special.entr),
        (lambda X: karush.rel_entropy(X, X.T), lambda X: scipy.special.rel_entr(X, X.T)),
        (lambda X: karush.kl_div(X, 2), lambda X: scipy.special.kl_div(X, 2)),
        (lambda X: karush.norm(X, 3, axis=1), lambda X: np.linalg.norm(X, 3, axis=1)),
        (lambda X: karush.norm(X, np.inf, axis=0), lambda X: X.max(axis=0)),
        (lambda X: karush.sum_squares(X, 1), lambda X: (X**2).sum(1)),
        (lambda X: karush.sum_largest(X, 2, 0), lambda X: np.sort(X, 0)[1:].sum(0)),
        (lambda X: karush.geo_mean(X[0], [1, 1, 2]), lambda X: np.prod(X[0] ** [0.25, 0.25, 0.5])),
        (lambda X: karush.quad_form(X[0], A.T @ A), lambda X: np.sum((A @ X[0]) ** 2)),
        (lambda X: karush.quad_over_lin(X, X[0, 0]), lambda X: np.sum(X**2) / X[0, 0]),
        (karush.lambda_max, lambda X: np.linalg.eigvalsh(X + X.T)[-1] / 2),
        (karush.lambda_min, lambda X: np.linalg.eigvalsh(X + X.T)[0] / 2),
        (
            lambda X: karush.log_det(X + X.T + 9 * np.eye(3)),
            lambda X: np.linalg.slogdet(X + X.T + 9 * np.eye(3))[1],
        ),
        (karush.spectral_norm, lambda X: np.linalg.norm(X, 2)),
        (karush.nuclear_norm, lambda X: np.linalg.norm(X, "nuc")),
        (lambda X: pd.DataFrame(A.T @ A) * X + pd.Series([1, 2, 3]), lambda X: A.T @ A * X + [1, 2, 3]),
    ],
)
def test_atoms(ours, theirs):
    assert_agrees(ours, theirs, (3, 3))


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: x + np.ones(2), karush.ModelError, r"\(3,\) and \(2,\)"),
        (lambda x: A.T @ x, karush.ModelError, "matrix product"),
        (lambda x: x * [1, np.nan, 2], karush.ModelError, "NaN"),
        (lambda x: x + np.inf, karush.ModelError, "infinite"),
        (lambda x: 1 / x, karush.ModelError, "inv_pos"),
        (lambda x: x**3, karush.ModelError, "karush.power"),
        (lambda x: x + 1j, karush.ArgumentError, "real"),
        (lambda x: x[3], IndexError, "out of bounds"),
        (lambda x: x.reshape(2), karush.ModelError, "reshape"),
        (lambda x: sp.csr_matrix(A) * x, karush.ModelError, "ambiguous"),
        (lambda x: np.dot(A, x), TypeError, "numpy.dot"),
        (lambda x: karush.norm([x[0], x[1]]), karush.ModelError, "hstack"),
        (lambda x: karush.norm(x, 0.5), karush.ModelError, "norm"),
        (lambda x: 0 <= x <= 1, TypeError, "between"),
        (lambda x: x + karush.Problem().variable("y"), karush.ModelError, "different problems"),
    ],
)
def test_a_mistake_is_raised_where_it_is_made(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(karush.Problem().variable("x", 3))


def test_weights_have_the_shape_of_the_entries_that_they_weigh():
    for weights, axis in [(A + 2, None), (A.T + 2, (1, 0)), ([1, 3], 0)]:
        assert_agrees(
            lambda X, w=weights, axis=axis: karush.geo_mean(X, w, axis),
            lambda X, w=weights, axis=axis: np.exp(np.average(np.log(X), axis, w)),
            (2, 3),
        )
    for weights in (A.T + 2, A.ravel() + 2):
        with pytest.raises(karush.ModelError, match=r"must have the shape \(2, 3\)"):
            karush.geo_mean(karush.Problem().variable("X", (2, 3)), weights)


def test_a_parameter_of_another_problem_is_refused_at_once():
    problem, foreign = karush.Problem(), karush.Problem().parameter("p", 1)
    x, own = problem.variable("x"), problem.parameter("p", 2)
    problem.minimize(x**2)
    for mistake in [
        lambda: problem.constrain("c", x >= foreign),
        lambda: problem.minimize(foreign),
        lambda: problem.set_bounds(x, foreign),
        lambda: problem.variable("y", upper=2 * foreign),
        lambda: own + foreign,
    ]:
        with pytest.raises(karush.ModelError, match="parameters of"):
            mistake()
    problem.constrain("λ", x >= own)
    assert problem.solve().objective == pytest.approx(4)
    dual = problem.dual().copy()
    dual.constrain("cap", dual.find_variable("λ") <= own)
    assert dual.solve().objective == pytest.approx(3)
