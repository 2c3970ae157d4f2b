"""The form that SciPy and qpsolvers share: inequalities, equalities and bounds, under the caller's names."""

from collections.abc import Callable
from typing import Any

import numpy as np

from karush import _arrays, _native, conic
from karush._arrays import Array, Compressed
from karush.errors import ArgumentError


class Rows:
    """A matrix and its right-hand side. Both may be absent."""

    def __init__(self, names: tuple[str, str], matrix: Any, side: Any, columns: int) -> None:
        self.names = names
        self.matrix = _arrays.matrix(names[0], () if matrix is None else matrix, columns)
        if side is None and self.matrix.shape[0]:
            raise ArgumentError(f"{names[0]} is given without {names[1]}", name=names[1])
        self.side = _arrays.vector(names[1], () if side is None else side, self.matrix.shape[0])


def solve(
    solver: conic.Solver,
    costs: tuple[str, Array],
    hessian: Array | Compressed | None,
    at_most: Rows,
    equal: Rows,
    bounds: tuple[Array, Array],
    start: Array | None,
    verbose: bool,
    callback: Callable[[conic.Result], object] | None,
) -> conic.Result:
    """Solve, with the multipliers of the inequalities before those of the equalities."""
    rows = [
        (at_most.matrix, np.full(len(at_most.side), -np.inf), at_most.side),
        (equal.matrix, equal.side, equal.side),
    ]
    try:
        program = _native.Program(costs[1], hessian, bounds, rows, None)
    except ArgumentError:
        # Looking for the fault only now keeps a tiny solve quick.
        _name_the_fault(costs, at_most, equal, bounds)
        if _is_empty(*bounds) or _is_empty(*rows[0][1:]):
            return conic.Result("infeasible", objective=np.inf, dual_objective=np.inf)
        raise
    first = None if start is None else (start, np.zeros(len(at_most.side) + len(equal.side)))
    return solver._solve(program, first, verbose, callback)


def _is_empty(lower: Array, upper: Array) -> bool:
    """Whether some pair of limits has no number between them.

    A `Program` refuses that as a mistake, while other solvers' users expect the answer "infeasible".
    """
    return bool(((lower > upper) | (lower == np.inf) | (upper == -np.inf)).any())


def _name_the_fault(
    costs: tuple[str, Array], at_most: Rows, equal: Rows, bounds: tuple[Array, Array]
) -> None:
    finite = [costs, (equal.names[1], equal.side)]
    for rows in (at_most, equal):
        name, matrix = rows.names[0], rows.matrix
        finite.append((f"{name}.data", matrix.values) if isinstance(matrix, Compressed) else (name, matrix))
    for name, values in finite:
        _arrays.refuse(name, values, ~np.isfinite(values), "finite")
    for name, values in [(at_most.names[1], at_most.side), ("lb", bounds[0]), ("ub", bounds[1])]:
        _arrays.refuse(name, values, np.isnan(values), "a number")
