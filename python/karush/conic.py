"""The numeric level: a conic program given as matrices, and its solver.

    minimise    ½xᵀPx + qᵀx
    subject to  lb ≤ x ≤ ub     bounds
                l ≤ Ax ≤ u      rows
                Gx + h ∈ K      cones

>>> from karush import conic
>>> disc = conic.Program([-3, -4], G=[[0, 0], [1, 0], [0, 1]], h=[1, 0, 0], cones=[conic.SecondOrder(3)])
>>> conic.solve(disc).x.round(6)
array([0.6, 0.8])
"""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from karush import _arrays, _native, _settings
from karush._arrays import Array, MatrixLike
from karush._settings import Settings
from karush.errors import ArgumentError

__all__ = [
    "Cone",
    "Exponential",
    "Power",
    "Program",
    "Result",
    "SecondOrder",
    "Semidefinite",
    "Solver",
    "solve",
]


@dataclass(frozen=True)
class SecondOrder:
    """The `(t, x)` with `‖x‖ ≤ t`, of this dimension in all."""

    dimension: int


@dataclass(frozen=True)
class Exponential:
    """The `(x, y, z)` with `y·exp(x/y) ≤ z` and `y > 0`, and their limits."""


@dataclass(frozen=True)
class Power:
    """The `(x, y, z)` with `x^α·y^(1−α) ≥ |z|`, for `0 < α < 1`."""

    alpha: float


@dataclass(frozen=True)
class Semidefinite:
    """The positive semidefinite matrices of this order.

    Each is given as its lower triangle, row by row, with the entries off the diagonal multiplied by √2.
    """

    order: int


Cone: TypeAlias = SecondOrder | Exponential | Power | Semidefinite


def _describe(cone: Cone) -> tuple[str, float]:
    match cone:
        case SecondOrder(dimension):
            return "second_order", operator.index(dimension)
        case Exponential():
            return "exponential", 0
        case Power(alpha):
            return "power", alpha
        case Semidefinite(order):
            return "semidefinite", operator.index(order)
    raise ArgumentError(f"cones must hold the cones of karush.conic, not {cone!r}", name="cones")


class Program:
    """A conic program. Its numbers are checked and copied, so the arrays may change afterwards.

    Args:
        q: The linear costs, one for each variable.
        P: A symmetric, positive semidefinite matrix, with both its triangles.
        A: The matrix of the rows. Like `P` and `G`, it may be dense or sparse.
        l: The rows' lower limits. A number stands for all of them, and an absent limit is infinite.
        u: The rows' upper limits. An equality has `l = u`.
        lb: The variables' lower bounds.
        ub: The variables' upper bounds.
        G: The matrix of the cones' rows.
        h: Their offsets; zero by default.
        cones: The cones that `Gx + h` lies in, one after another.
    """

    def __init__(
        self,
        q: ArrayLike,
        *,
        P: "MatrixLike | None" = None,
        A: "MatrixLike | None" = None,
        l: ArrayLike | None = None,
        u: ArrayLike | None = None,
        lb: ArrayLike | None = None,
        ub: ArrayLike | None = None,
        G: "MatrixLike | None" = None,
        h: ArrayLike | None = None,
        cones: Iterable[Cone] = (),
    ) -> None:
        costs, described = _arrays.vector("q", q), [_describe(cone) for cone in cones]
        n = len(costs)
        if A is None and (l is not None or u is not None):
            raise ArgumentError("l and u are the limits of the rows of A, which is missing", name="A")
        if G is None and (h is not None or described):
            raise ArgumentError("h and cones belong to the rows of G, which is missing", name="G")
        rows, in_cones = (
            _arrays.matrix("A", () if A is None else A, n),
            _arrays.matrix("G", () if G is None else G, n),
        )
        m = rows.shape[0]
        self._native = _native.Program(
            costs,
            None if P is None else _arrays.matrix("P", P, n),
            (_arrays.limits("lb", lb, n, -np.inf), _arrays.limits("ub", ub, n, np.inf)),
            [(rows, _arrays.limits("l", l, m, -np.inf), _arrays.limits("u", u, m, np.inf))],
            (in_cones, _arrays.limits("h", h, in_cones.shape[0], 0.0), described),
        )


@dataclass(frozen=True, eq=False)
class Result:
    """How a solve ended, or one of its iterates.

    A multiplier is positive where an upper limit binds and negative where a lower one does. Those of a cone
    are minus a point of its dual cone. With `M` for `A` above `G`,
    `Px + q + bound_multipliers + Mᵀ·row_multipliers = 0`.
    """

    status: str
    """`optimal`, `infeasible` and `unbounded` were checked on the data. Any other status claims nothing."""
    x: Array | None = None
    """The solution, or the best point so far. An unbounded program has a feasible point here."""
    bound_multipliers: Array | None = None
    """One for each variable. With `row_multipliers`, they are the Farkas ray of an infeasible program."""
    row_multipliers: Array | None = None
    """One for each row of `A`, and then of `G`."""
    direction: Array | None = None
    """For an unbounded program, a direction from `x` along which the objective falls without end."""
    objective: float = np.nan
    dual_objective: float = np.nan
    primal_residual: float | None = None
    dual_residual: float | None = None
    least_tolerance: float | None = None
    """The least tolerance at which the residuals and the gap pass."""
    caveat: str | None = None
    """A reason for doubt that the residuals do not show."""
    iterations: int = 0
    seconds: float = 0.0
    algorithm: str | None = None
    """The algorithm that produced the result."""

    def __str__(self) -> str:
        caveat = f"; {self.caveat}" if self.caveat else ""
        work = f"{self.iterations} iterations and {self.seconds:.3g} s"
        return f"{self.status}: objective {self.objective:.10g} after {work}{caveat}"


def _iterate(fields: dict[str, Any]) -> Result:
    return Result(**fields)


class Solver:
    """Solves one program after another, with the same `karush.Settings`.

    If a program has the cones and the sparsity pattern of the last, the solve may start from the last
    solution and reuse its factorisation. A dense matrix loses its zeros, while a sparse one keeps any that
    it stores. Use one solver in one thread at a time.
    """

    def __init__(self, **settings: Unpack[Settings]) -> None:
        if settings.get("through", "auto") == "dual":
            raise ArgumentError("only a Problem can be solved through its dual", name="through")
        self._settings = _settings.convert(settings)
        self._native = _native.ConicSolver()

    def solve(
        self,
        program: Program,
        *,
        start: tuple[ArrayLike, ArrayLike] | None = None,
        verbose: bool = False,
        callback: Callable[[Result], object] | None = None,
    ) -> Result:
        """Solve a program.

        Args:
            program: The program.
            start: A point and multipliers of the rows to start from, for a method that can start warm.
            verbose: Whether to print the iterates.
            callback: Is shown each iterate, and may raise `StopIteration` to end the run.
        """
        return self._solve(program._native, start, verbose, callback)

    def _solve(
        self,
        program: _native.Program,
        start: tuple[ArrayLike, ArrayLike] | None,
        verbose: bool,
        callback: Callable[[Result], object] | None,
    ) -> Result:
        first = (
            None if start is None else (_arrays.vector("start", start[0]), _arrays.vector("start", start[1]))
        )
        observer = _settings.observer(_iterate, verbose, callback)
        result = Result(**self._native.solve(program, self._settings, first, observer))
        if verbose:
            print(result)
        return result


def solve(
    program: Program,
    *,
    verbose: bool = False,
    callback: Callable[[Result], object] | None = None,
    **settings: Unpack[Settings],
) -> Result:
    """Solve one program, as `Solver(**settings).solve` does."""
    return Solver(**settings).solve(program, verbose=verbose, callback=callback)
