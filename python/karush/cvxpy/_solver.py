"""The solver that `cvxpy.Problem.solve` calls.

CVXPY hands over `min ½xᵀPx + cᵀx` subject to `b − Ax ∈ K`, where `K` begins with zeros and nonnegative
numbers. With `−A` for the matrix of karush's rows and cones, CVXPY's duals are minus karush's multipliers.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Unpack

import numpy as np
from cvxpy import settings as keys
from cvxpy.constraints import SOC, ExpCone, PowCone3D, SvecPSD
from cvxpy.error import SolverError
from cvxpy.reductions.solution import Solution, failure_solution
from cvxpy.reductions.solvers import defines, utilities
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from cvxpy.utilities.psd_utils import TriangleKind

from karush import _settings, conic
from karush._settings import Settings
from karush.cvxpy._bounds import Bounds
from karush.errors import NotConvexError, OutOfMemoryError, UnsupportedError

# Other solvers' names for karush's settings.
_SYNONYMS = {
    "eps": "tolerance",
    "tol": "tolerance",
    "max_iter": "max_iterations",
    "max_iters": "max_iterations",
}

_STATUSES = {
    "optimal": keys.OPTIMAL,
    "infeasible": keys.INFEASIBLE,
    "unbounded": keys.UNBOUNDED,
    "iteration_limit": keys.USER_LIMIT,
    "time_limit": keys.USER_LIMIT,
    "interrupted": keys.USER_LIMIT,
}

# A run that stalls is `optimal_inaccurate` if it meets this tolerance, and otherwise an error.
_REDUCED_TOLERANCE = 1e-4


class Solver(ConicSolver):
    """karush as a solver for CVXPY: `problem.solve(solver=Solver())`.

    It takes quadratic objectives, bounds, and second-order, exponential, power and semidefinite cones.
    `karush.Settings` may be given here or to `solve`, but `method` only here, since CVXPY has a keyword of
    that name. `problem.solver_stats.extra_stats` is a `karush.conic.Result`, with any ray.
    """

    SUPPORTED_CONSTRAINTS: ClassVar[list[type]] = [
        *ConicSolver.SUPPORTED_CONSTRAINTS,
        SOC,
        ExpCone,
        PowCone3D,
        SvecPSD,
    ]
    EXP_CONE_ORDER: ClassVar[list[int]] = [0, 1, 2]
    # The upper triangle column by column is karush's lower triangle row by row.
    PSD_TRIANGLE_KIND = TriangleKind.UPPER
    PSD_SQRT2_SCALING = True

    def __init__(self, **settings: Unpack[Settings]) -> None:
        super().__init__()
        _settings.convert(settings)
        self._settings = settings

    # CVXPY compiles a problem again unless the solver equals the last one.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(frozenset(self._settings.items()))

    def name(self) -> str:
        """The name that CVXPY reports."""
        return "KARUSH"

    def import_solver(self) -> None:
        """Nothing is left to import."""

    def supports_quad_obj(self) -> bool:
        """A quadratic objective needs no cone."""
        return True

    def cite(self, data: Mapping[str, Any]) -> str:
        """A BibTeX entry."""
        return "@misc{karush,\n  title = {karush: convex optimization built on {L}agrangian duality}\n}"

    def apply(self, problem: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """CVXPY's standard form, with bounds apart from the rows, and what `invert` needs."""
        data, inverse_data = super().apply(problem)
        inverse_data["bounds"] = Bounds(data)
        # The counts that CVXPY's QP solvers publish.
        data.update(n_var=len(data[keys.C]), n_eq=data[self.DIMS].zero, n_ineq=data[self.DIMS].nonneg)
        return data, inverse_data

    def solve_via_data(
        self,
        data: Mapping[str, Any],
        warm_start: bool,
        verbose: bool,
        solver_opts: Mapping[str, Any],
        solver_cache: dict[str, Any] | None = None,
    ) -> conic.Result:
        """Solve CVXPY's standard form, from the last solution if `warm_start` allows it."""
        options = renamed(solver_opts)
        callback = options.pop("callback", None)
        settings: Any = {**self._settings, **options}
        cache = {} if solver_cache is None else solver_cache
        last_settings, solver = cache.get(self.name(), (None, None))
        if not warm_start or last_settings != settings:
            solver = conic.Solver(**settings)
            cache[self.name()] = _Kept((settings, solver))
        program = program_of(data)
        if program is None:
            return conic.Result("infeasible", objective=np.inf, dual_objective=np.inf)
        try:
            result: conic.Result = solver.solve(program, verbose=verbose, callback=callback)
        except (NotConvexError, OutOfMemoryError, UnsupportedError) as error:
            # This is what CVXPY's users catch, and what makes `solver_path` try the next solver.
            raise SolverError(f"Solver '{self.name()}' failed: {error}") from error
        return result

    def invert(self, solution: conic.Result, inverse_data: Mapping[str, Any]) -> Solution:
        """Give the result CVXPY's status and signs. An infeasible problem's duals are a Farkas ray."""
        is_near = solution.least_tolerance is not None and solution.least_tolerance <= _REDUCED_TOLERANCE
        status = _STATUSES.get(solution.status, keys.OPTIMAL_INACCURATE if is_near else keys.SOLVER_ERROR)
        statistics = {
            keys.SOLVE_TIME: solution.seconds,
            keys.NUM_ITERS: solution.iterations,
            keys.EXTRA_STATS: solution,
        }
        duals = {}
        if solution.row_multipliers is not None:
            of_rows = inverse_data["bounds"].restore(
                0.0 - solution.row_multipliers, solution.bound_multipliers
            )
            constraints = inverse_data[self.EQ_CONSTR] + inverse_data[self.NEQ_CONSTR]
            duals = utilities.get_dual_values(of_rows, utilities.extract_dual_value, constraints)
        if status not in keys.SOLUTION_PRESENT:
            return failure_solution(status, statistics, duals)
        value = solution.objective + inverse_data[keys.OFFSET]
        return Solution(status, value, {inverse_data[self.VAR_ID]: solution.x}, duals, statistics)


# CVXPY finds the solver by its name to compile a `perspective`. This also lets users write `solver="KARUSH"`.
defines.SOLVER_MAP_CONIC[Solver().name()] = Solver()


class _Kept(tuple[Any, Any]):
    """The last settings and solver. A problem that is pickled leaves them behind."""

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return tuple, ((None, None),)


def renamed(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options under karush's names, without the one that is meant for CVXPY itself."""
    return {_SYNONYMS.get(name, name): value for name, value in options.items() if name != "use_quad_obj"}


def cones_of(dimensions: Any) -> list[conic.Cone]:
    """The cones after the linear rows, in CVXPY's order."""
    return [
        *map(conic.SecondOrder, dimensions.soc),
        *map(conic.Semidefinite, dimensions.psd),
        *[conic.Exponential()] * dimensions.exp,
        *map(conic.Power, dimensions.p3d),
    ]


def program_of(data: Mapping[str, Any]) -> conic.Program | None:
    """The program; or `None` if a row must be at least +∞, which a `Program` would refuse."""
    costs, matrix, offsets, dimensions = data[keys.C], -data[keys.A], data[keys.B], data[ConicSolver.DIMS]
    linear = dimensions.zero + dimensions.nonneg
    lower = -offsets[:linear]
    upper = np.concatenate([lower[: dimensions.zero], np.full(dimensions.nonneg, np.inf)])
    if (lower[dimensions.zero :] == np.inf).any():
        return None
    hessian = data.get(keys.P)
    rows, in_cones = (matrix, None) if linear == len(offsets) else (matrix[:linear], matrix[linear:])
    return conic.Program(
        costs,
        P=None if hessian is None else (hessian + hessian.T) / 2,
        A=rows,
        l=lower,
        u=upper,
        lb=data[keys.LOWER_BOUNDS],
        ub=data[keys.UPPER_BOUNDS],
        G=in_cones,
        h=None if in_cones is None else offsets[linear:],
        cones=cones_of(dimensions),
    )
