"""`karush.linprog` beside SciPy's."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
from numpy.testing import assert_allclose

import karush


@pytest.mark.parametrize("seed", range(6))
def test_every_field_is_scipys(seed):
    rng = np.random.default_rng(seed)
    A_ub, A_eq, inside = rng.normal(size=(9, 7)), rng.normal(size=(2, 7)), rng.random(7)
    layout = sp.csr_array if seed % 2 else np.array
    bounds = [(None, 2), (-1, None), *[(0, 1)] * 5]
    arguments = rng.normal(size=7), layout(A_ub), A_ub @ inside + 0.3, layout(A_eq), A_eq @ inside, bounds
    found, expected = karush.linprog(*arguments), scipy.optimize.linprog(*arguments)
    assert (found.status, found.success) == (expected.status, expected.success) == (0, True)
    for field in ["x", "fun", "slack", "con"]:
        assert_allclose(found[field], expected[field], atol=1e-8)
    for field in ["ineqlin", "eqlin", "lower", "upper"]:
        assert_allclose(found[field].residual, expected[field].residual, atol=1e-8)
        assert_allclose(found[field].marginals, expected[field].marginals, atol=1e-8)


@pytest.mark.parametrize(
    ("bounds", "x"),
    [
        (None, [0, 0]),
        ([], [0, 0]),
        ((1, 3), [1, 1]),
        ([(2, None)], [2, 2]),
        ([(1, 2), (3, 4)], [1, 3]),
        (scipy.optimize.Bounds([1, 2]), [1, 2]),
    ],
)
def test_the_forms_of_bounds(bounds, x):
    assert_allclose(karush.linprog([1, 1], bounds=bounds).x, x)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ({"A_ub": [[1, 1]], "b_ub": [-1]}, 2),
        ({"bounds": (1, 0)}, 2),
        ({"bounds": (None, None)}, 3),
        ({"A_ub": [[-1, -2], [-2, -1]], "b_ub": [-1, -1], "options": {"maxiter": 0}}, 1),
    ],
)
def test_statuses(arguments, status):
    result = karush.linprog([1, 1], method="highs", **arguments)
    assert (result.status, result.success, result.x, result.fun) == (status, False, None, None)


def test_a_tie_gets_a_vertex():
    rows = np.vstack([np.kron(np.eye(3), np.ones(3)), np.kron(np.ones(3), np.eye(3))])
    for start in [None, np.full(9, 1 / 3)]:
        assignment = karush.linprog(np.ones(9), A_eq=rows, b_eq=np.ones(6), x0=start).x
        assert_allclose(np.sort(assignment), [0] * 6 + [1] * 3, atol=1e-12)


def test_nothing_is_ignored_in_silence():
    with pytest.raises(karush.UnsupportedError, match="integer"):
        karush.linprog([1, 1], integrality=[0, 1])
    with pytest.warns(scipy.optimize.OptimizeWarning, match="mip_rel_gap"):
        karush.linprog([1, 1], options={"mip_rel_gap": 0.1})
    with pytest.raises(karush.ArgumentError, match="bounds must be one pair or 3 pairs"):
        karush.linprog([1, 1, 1], bounds=[(0, 1), (0, 1)])


def test_a_callback_sees_the_iterates():
    seen = []
    result = karush.linprog([1, 1], [[-1, -2], [-2, -1]], [-1, -1], callback=seen.append)
    assert_allclose(result.x, [1 / 3, 1 / 3])
    assert_allclose([iterate.fun for iterate in seen], [iterate.x.sum() for iterate in seen])
    assert len(seen) > 1
