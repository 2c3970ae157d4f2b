"""Quadratic programs in the form of qpsolvers."""

from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from karush import _arrays, _inequality_form, conic
from karush._arrays import Array, MatrixLike
from karush._inequality_form import Rows
from karush._settings import Settings
from karush.errors import ArgumentError


def solve_qp(
    P: MatrixLike,
    q: ArrayLike,
    G: "MatrixLike | None" = None,
    h: ArrayLike | None = None,
    A: "MatrixLike | None" = None,
    b: ArrayLike | None = None,
    lb: ArrayLike | None = None,
    ub: ArrayLike | None = None,
    solver: Literal["karush"] | None = None,
    initvals: ArrayLike | None = None,
    verbose: bool = False,
    **settings: Unpack[Settings],
) -> Array | None:
    """Minimise `½xᵀPx + qᵀx` subject to `Gx ≤ h`, `Ax = b` and `lb ≤ x ≤ ub`.

    This takes the arguments of `qpsolvers.solve_qp`. Matrices may be dense or sparse, and `P` must be
    symmetric. For multipliers, rays and the status, use `karush.conic`.

    Args:
        solver: Only `"karush"` may be named.
        initvals: A point to start from, for a method that can start warm.
        verbose: Whether to print the iterates.
        **settings: Any of `karush.Settings`.

    Returns:
        The solution, or `None` if none was found.

    >>> solve_qp([[2, 0], [0, 2]], [-2, -6], G=[[1, 1]], h=[2]).round(6) + 0
    array([0., 2.])
    """
    if solver not in (None, "karush"):
        raise ArgumentError(f"solver must be 'karush' or left out, not {solver!r}", name="solver")
    costs = _arrays.vector("q", q)
    n = len(costs)
    result = _inequality_form.solve(
        conic.Solver(**settings),
        ("q", costs),
        _arrays.matrix("P", P, n),
        Rows(("G", "h"), G, h, n),
        Rows(("A", "b"), A, b, n),
        (_arrays.limits("lb", lb, n, -np.inf), _arrays.limits("ub", ub, n, np.inf)),
        None if initvals is None else _arrays.vector("initvals", initvals, n),
        verbose,
        None,
    )
    return result.x if result.status == "optimal" else None
