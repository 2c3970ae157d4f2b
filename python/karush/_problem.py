"""A problem with all that can be asked of it, and its derived dual."""

from __future__ import annotations

import os
from typing import Unpack

from karush import _native, _settings
from karush._compiled import Solver
from karush._display import Printer
from karush._expression import Operand
from karush._handles import fitted
from karush._lagrangian import Lagrangian
from karush._model import Model
from karush._outcome import Callback, Outcome, Solution, observed
from karush._reports import Certificate, Conflict, GapReport, Member, Remedy, Slater
from karush._settings import Settings
from karush._symbols import Key
from karush._values import MultipliersLike, Point, PointLike
from karush.errors import ModelError


class Problem(Model):
    """Minimise `f(x)` subject to `gᵢ(x) ≤ 0` and `hⱼ(x) = 0`.

    Results are separate values, and never change the problem. Wherever a variable, a parameter or a
    constraint is asked for, its name will do. A problem prints as mathematics, and as LaTeX in a notebook.

    >>> problem = Problem()
    >>> x = problem.variable("x")
    >>> problem.minimize(x**2)
    >>> floor = problem.constrain("λ", x >= 1)
    >>> problem.lagrangian().dual_function({floor: 1.0}).value
    0.75
    >>> round(problem.dual().solve().value("λ"), 6)
    2.0
    """

    def copy(self) -> Problem:
        """A problem that can be changed apart from this one, and that takes the same handles."""
        other = Problem()
        other._native, other._symbols = self._native.copy(), self._symbols.copy()
        return other

    __copy__ = copy

    def solve(
        self, *, verbose: bool = False, callback: Callback | None = None, **settings: Unpack[Settings]
    ) -> Outcome:
        """Solve, from scratch. An infeasible or unbounded problem is an outcome, and raises nothing.

        Args:
            verbose: Whether to print the iterates.
            callback: Is shown each iterate, and may raise `StopIteration` to end the run.
            **settings: Any of `karush.Settings`.

        Raises:
            NotConvexError: If the problem cannot be shown to be convex.
        """
        converted = _settings.convert(settings)
        return observed(
            lambda observer: self._native.solve(converted, observer), self._symbols, verbose, callback
        )

    def compile(self, **settings: Unpack[Settings]) -> Solver:
        """Prepare to solve many times with other values of the parameters, from warm starts."""
        return Solver(_native.Solver(self._native, _settings.convert(settings)), self._symbols)

    def lagrangian(self, tolerance: float | None = None) -> Lagrangian:
        """The Lagrangian, at the parameters' present values. The problem need not be convex.

        Args:
            tolerance: What its primal and dual functions forgive before they are infinite; 1e-6 by default.
        """
        return Lagrangian(_native.Lagrangian(self._native, tolerance), self.copy())

    def dual(self) -> Dual:
        """Derive the Lagrange dual, with every constraint and bound relaxed."""
        return Dual(self)

    def semidefinite_bound(self) -> Problem:
        """Derive the dual of a quadratic problem that need not be convex. Its optimum is only a bound."""
        bound = Problem()
        bound._adopt(self._native.semidefinite_bound())
        return bound

    def objective_at(self, point: PointLike) -> float:
        """The objective at a point, whether or not that is feasible."""
        return self._native.objective_at(self.point(point)._native)

    def violation_at(self, point: PointLike) -> float:
        """The most by which a point breaks any constraint or bound."""
        return self._native.violation_at(self.point(point)._native)

    def gap_report(self, point: PointLike, multipliers: MultipliersLike) -> GapReport:
        """Measure the duality gap and the KKT conditions, at a point and multipliers from anywhere."""
        return GapReport(
            **self._native.gap_report(self.point(point)._native, self.multipliers(multipliers)._native)
        )

    def certify(self, **settings: Unpack[Settings]) -> Certificate:
        """Solve, and prove bounds on the optimal value. A time limit applies to each of the two steps."""
        return self.solve(**settings).certify(**settings)

    def slater(self) -> Slater:
        """Search for a strictly feasible point. With one, a convex problem has no duality gap."""
        fields = self._native.slater()
        point = fields.pop("point")
        return Slater(point=point and Point(point, self._symbols), **fields)

    def conflict(self, **settings: Unpack[Settings]) -> Conflict | None:
        """Find an irreducible set of constraints and bounds that cannot hold together; `None` if all can."""
        fields = self._native.conflict(_settings.convert(settings))
        if fields is None:
            return None
        return Conflict([Member(**member) for member in fields.pop("members")], **fields)

    def remedy(self, **settings: Unpack[Settings]) -> Remedy:
        """Find the least total change of limits that makes the problem feasible."""
        fields = self._native.remedy(_settings.convert(settings))
        members = [Member(**member) for member in fields.pop("members")]
        return Remedy(members, point=Point(fields.pop("point"), self._symbols), **fields)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the problem atomically, in the format that the extension names. See `karush.read`."""
        self._native.write(path)


class Dual(Problem):
    """A problem's Lagrange dual: a problem with the opposite sense and the same optimal value.

    Its variables are named after the primal's constraints, and its constraints after the primal's variables.
    It has the primal's parameters. To add to it, take a `copy`.
    """

    def __init__(self, primal: Problem) -> None:
        self._primal = primal._symbols
        self._follow(_native.Dual(primal._native))

    def _follow(self, derivation: _native.Dual) -> None:
        self._derivation = derivation
        self._adopt(derivation.problem(), self._primal)

    def _editable(self, owner: object = None) -> _native.Problem:
        raise ModelError("a dual cannot be changed, since it would no longer be the dual; change its copy()")

    def _printer(self) -> Printer:
        return self._derivation

    def set_parameter(self, parameter: Key, value: Operand) -> None:
        """Give a parameter a new value, here and in the primal that `recover` measures."""
        parameter = self._primal.parameter(parameter)
        self._follow(self._derivation.with_parameter(parameter._handle, fitted(value, parameter.shape)))

    def recover(self, solution: Outcome | Solution) -> Solution:
        """Turn a solution of the dual into the primal's, which is measured afresh on the primal."""
        solution = solution.optimal() if isinstance(solution, Outcome) else solution
        return Solution(self._derivation.recover(solution._native), self._primal)

    def steps(self) -> str:
        """The derivation as text: the Lagrangian, each variable's stationarity, and the dual."""
        return self._derivation.steps()
