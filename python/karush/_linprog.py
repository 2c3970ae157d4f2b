"""Linear programs with the arguments and the result of `scipy.optimize.linprog`."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult, OptimizeWarning

from karush import _arrays, _inequality_form, conic
from karush._arrays import Array, Compressed, MatrixLike
from karush._inequality_form import Rows
from karush._settings import Settings
from karush.errors import ArgumentError, UnsupportedError

# SciPy's names choose among its own solvers, all of which promise the same answer.
_SCIPY_METHODS = {"highs", "highs-ds", "highs-ipm", "simplex", "revised simplex"}
_TOLERANCES = {
    "tol",
    "primal_feasibility_tolerance",
    "dual_feasibility_tolerance",
    "ipm_optimality_tolerance",
}

_ENDINGS = {
    "running": (0, ""),
    "optimal": (0, "Optimization terminated successfully."),
    "iteration_limit": (1, "The iteration limit was reached."),
    "time_limit": (1, "The time limit was reached."),
    "interrupted": (1, "The callback stopped the run."),
    "infeasible": (2, "The problem is infeasible."),
    "unbounded": (3, "The problem is unbounded."),
}


def linprog(
    c: ArrayLike,
    A_ub: "MatrixLike | None" = None,
    b_ub: ArrayLike | None = None,
    A_eq: "MatrixLike | None" = None,
    b_eq: ArrayLike | None = None,
    bounds: Any = (0, None),
    method: str = "auto",
    callback: Callable[[OptimizeResult], object] | None = None,
    options: Mapping[str, Any] | None = None,
    x0: ArrayLike | None = None,
    integrality: ArrayLike | None = None,
) -> OptimizeResult:
    """Minimise `cᵀx` subject to `A_ub·x ≤ b_ub`, `A_eq·x = b_eq` and bounds, as SciPy's `linprog` does.

    The solution is a vertex, unless the option `vertex` is false.

    Args:
        bounds: A pair `(lower, upper)` for each variable or one for all, with `None` for an absent side;
            or a `scipy.optimize.Bounds`. By default, `x ≥ 0`.
        method: One of karush's methods. The names of SciPy's solvers stand for `"auto"`.
        callback: Is shown each iterate, and may raise `StopIteration` to end the run.
        options: SciPy's `disp`, `maxiter` and `time_limit`, its tolerances, of which the least counts, and
            any of `karush.Settings`. As in SciPy, any other gives a warning.
        x0: A point to start from, for a method that can start warm.
        integrality: Must be zero throughout, since karush has no integer variables.

    Returns:
        SciPy's `x`, `fun`, `slack`, `con`, `success`, `status`, `message` and `nit`, and the `residual` and
        `marginals` of `ineqlin`, `eqlin`, `lower` and `upper`. The status is 0 for an optimum, 1 for a
        limit, 2 if infeasible, 3 if unbounded, and 4 for numerical trouble.

    >>> result = linprog([-1, -2], A_ub=[[1, 1]], b_ub=[4], bounds=(0, 3))
    >>> result.x, result.ineqlin.marginals
    (array([1., 3.]), array([-1.]))
    """
    if integrality is not None and _arrays.real("integrality", integrality).any():
        raise UnsupportedError(
            "integer variables are not supported: leave integrality out", what="integrality"
        )
    costs = _arrays.vector("c", c)
    n = len(costs)
    at_most, equal = Rows(("A_ub", "b_ub"), A_ub, b_ub, n), Rows(("A_eq", "b_eq"), A_eq, b_eq, n)
    limits = _bounds(bounds, n)
    settings, verbose = _options(method, options or {})

    def report(result: conic.Result) -> OptimizeResult:
        return _report(result, at_most, equal, limits)

    start = None if x0 is None else _arrays.vector("x0", x0, n)
    observer = None if callback is None else lambda iterate: callback(report(iterate))
    solver = conic.Solver(**settings)
    return report(
        _inequality_form.solve(solver, ("c", costs), None, at_most, equal, limits, start, verbose, observer)
    )


def _bounds(bounds: Any, n: int) -> tuple[Array, Array]:
    if isinstance(bounds, Bounds):
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
    pairs = _arrays.real("bounds", () if bounds is None else bounds)
    if pairs.size == 0:
        pairs = np.array([0.0, np.inf])
    if pairs.shape not in ((2,), (1, 2), (2, 1), (n, 2)):
        raise ArgumentError(
            f"bounds must be one pair or {n} pairs, not of shape {pairs.shape}", name="bounds"
        )
    # `None` has become NaN.
    pairs = pairs.reshape(-1, 2)
    lower, upper = np.broadcast_to(np.where(np.isnan(pairs), [-np.inf, np.inf], pairs), (n, 2)).T
    return lower.copy(), upper.copy()


def _options(method: str, options: Mapping[str, Any]) -> tuple[Any, bool]:
    settings = {name: options[name] for name in options.keys() & Settings.__optional_keys__}
    settings.setdefault("method", "auto" if method.lower() in _SCIPY_METHODS else method.lower())
    settings.setdefault("vertex", True)
    settings.setdefault("max_iterations", options.get("maxiter"))
    tolerances = [options[name] for name in options.keys() & _TOLERANCES if options[name] is not None]
    settings.setdefault("tolerance", min(tolerances, default=None))
    if unknown := options.keys() - settings.keys() - _TOLERANCES - {"disp", "maxiter"}:
        warnings.warn(f"karush has no use for the options {sorted(unknown)}", OptimizeWarning, stacklevel=3)
    return settings, bool(options.get("disp"))


def _residual(rows: Rows, x: Array) -> Array:
    matrix: Any = rows.matrix
    if isinstance(matrix, Compressed):
        layout = sp.csr_array if matrix.by_rows else sp.csc_array
        matrix = layout((matrix.values, matrix.indices, matrix.offsets), shape=matrix.shape)
    return np.asarray(rows.side - matrix @ x)


def _report(result: conic.Result, at_most: Rows, equal: Rows, bounds: tuple[Array, Array]) -> OptimizeResult:
    status, message = _ENDINGS.get(result.status, (4, f"The run ended without an answer ({result})."))
    x, of_rows, of_bounds = result.x, result.row_multipliers, result.bound_multipliers
    residuals: list[Array | None] = [None] * 4
    marginals: list[Array | None] = [None] * 4
    if status != 0 or x is None or of_rows is None or of_bounds is None:
        x = None
    else:
        residuals = [_residual(at_most, x), _residual(equal, x), x - bounds[0], bounds[1] - x]
        # A marginal is the derivative of the optimum by a limit, which is minus its multiplier.
        prices, reduced_costs, split = 0.0 - of_rows, 0.0 - of_bounds, len(at_most.side)
        marginals = [prices[:split], prices[split:], reduced_costs.clip(min=0), reduced_costs.clip(max=0)]
    parts = zip(("ineqlin", "eqlin", "lower", "upper"), residuals, marginals, strict=True)
    return OptimizeResult(
        x=x,
        fun=None if x is None else result.objective,
        slack=residuals[0],
        con=residuals[1],
        success=result.status == "optimal",
        status=status,
        message=message,
        nit=result.iterations,
        **{name: OptimizeResult(residual=residual, marginals=rates) for name, residual, rates in parts},
    )
