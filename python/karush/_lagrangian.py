"""The Lagrangian, its dual function, and dual ascent."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from karush import _arrays, _native, _settings
from karush._arrays import Array
from karush._display import Printable, Printer
from karush._handles import Variable, fitted
from karush._model import Model
from karush._outcome import Callback, Observer, Outcome, observed
from karush._settings import Settings
from karush._symbols import Key
from karush._values import Multipliers, MultipliersLike, Point, PointLike
from karush.errors import ArgumentError, ModelError


@dataclass(frozen=True, eq=False)
class DualValue:
    """The dual function at some multipliers. `float` gives its value."""

    value: float
    """A lower bound on the minimum. It may be −∞, or +∞ if the kept constraints are infeasible."""
    minimizer: Point | None
    """Where a finite value is attained."""
    direction: Point | None
    """For −∞, a direction along which the Lagrangian falls, if one was found."""
    forgiven: float
    """A bound on the relative reduced costs that were taken for zero. The value is charged for them."""

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True, eq=False)
class Ascent:
    """How a dual ascent went. The optimum lies between the two bounds, which are infinite where unknown."""

    outcome: Outcome
    primal_bounds: Array
    """The objective at a feasible point, at the start and at each step."""
    dual_bounds: Array
    """The dual function at the same steps, in the problem's own sense."""


class Lagrangian(Printable):
    """`L(x, λ, μ) = f(x) + λᵀg(x) + μᵀh(x)`. For a maximisation it is that of minimising `−f`.

    A point or multipliers may be given as a dictionary. What that leaves out is zero.
    """

    def __init__(self, native: _native.Lagrangian, problem: Model) -> None:
        self._native, self._problem, self._symbols = native, problem, problem._symbols

    def _printer(self) -> Printer:
        return self._native

    def __call__(self, point: PointLike, multipliers: MultipliersLike) -> float:
        """Evaluate `L`."""
        return self._native.value(self._problem.point(point)._native, self._multipliers(multipliers))

    def gradient(self, point: PointLike, multipliers: MultipliersLike) -> Point:
        """`∇L` by the variables, or a subgradient at a kink."""
        gradient = self._native.gradient(self._problem.point(point)._native, self._multipliers(multipliers))
        return Point(gradient, self._symbols)

    def primal_function(self, point: PointLike) -> float:
        """The supremum of `L` over the multipliers: `f(x)` if the point is feasible, and +∞ if not."""
        return self._native.primal_function(self._problem.point(point)._native)

    def dual_function(self, multipliers: MultipliersLike) -> DualValue:
        """The infimum of `L` over the variables, subject to the constraints that are kept."""
        fields = self._native.dual_function(self._multipliers(multipliers))
        minimizer, direction = (
            fields[name] and Point(fields[name], self._symbols) for name in ("minimizer", "direction")
        )
        return DualValue(fields["value"], minimizer, direction, fields["forgiven"])

    def keeping(self, *constraints: Key) -> Lagrangian:
        """A partial Lagrangian, whose dual function minimises subject to these constraints or bounds."""
        return Lagrangian(self._native.keeping(self._handles(constraints)), self._problem)

    def relaxing_only(self, *constraints: Key) -> Lagrangian:
        """The partial Lagrangian that keeps every constraint and bound but these."""
        return Lagrangian(self._native.relaxing_only(self._handles(constraints)), self._problem)

    def with_minimizer(self, variable: Key, minimizer: Callable[[Any, Multipliers], ArrayLike]) -> Lagrangian:
        """A Lagrangian that asks you to minimise over one variable, such as a combinatorial one.

        `minimizer` is given the variable's reduced costs and the multipliers. It must return a global
        minimiser of all the variable's terms, or the dual function is no bound.
        """
        own = self._symbols.variable(variable)
        if not isinstance(own, Variable):
            raise ModelError("a feature vector cannot have a minimiser of your own")

        def minimize(costs: Array, multipliers: _native.Multipliers) -> _native.Expr:
            found = minimizer(_arrays.shaped(costs, own.shape), Multipliers(multipliers, self._symbols))
            return fitted(found, own.shape)

        return Lagrangian(self._native.with_minimizer(own._handle, minimize), self._problem)

    def ascend(
        self,
        rule: Literal["auto", "fixed", "diminishing", "polyak", "bundle", "augmented"] = "auto",
        size: float | None = None,
        *,
        start: MultipliersLike | None = None,
        repair: Callable[[Point], PointLike] | None = None,
        verbose: bool = False,
        callback: Callback | None = None,
        **settings: Unpack[Settings],
    ) -> Ascent:
        """Maximise the dual function by dual ascent.

        Args:
            rule: How the multipliers move.
            size: The step of `fixed` and `diminishing`, or for `polyak` your estimate of the optimum.
            start: The first multipliers; zero by default.
            repair: Turns each minimiser into a feasible point, for the primal bound.
            verbose: Whether to print the iterates.
            callback: Is shown each iterate, and may raise `StopIteration` to end the run.
            **settings: The tolerance, limits and threads of `karush.Settings`.
        """
        if (size is not None) != (rule in ("fixed", "diminishing", "polyak")):
            raise ArgumentError(
                "size goes with the rules fixed, diminishing and polyak, and no other", name="size"
            )
        if settings.get("method", "dual-ascent") != "dual-ascent" or "through" in settings:
            raise ArgumentError("dual ascent takes a rule, and neither method nor through", name="method")
        first = None if start is None else self._multipliers(start)
        mend = None if repair is None else functools.partial(self._repaired, repair)
        history: list[tuple[float, float]] = []

        def run(observer: Observer | None) -> _native.Outcome:
            outcome, history[:] = self._native.ascend(
                (rule, size or 0), first, mend, _settings.convert(settings), observer
            )
            return outcome

        outcome = observed(run, self._symbols, verbose, callback)
        return Ascent(outcome, *np.reshape(history, (-1, 2)).T)

    def _repaired(self, repair: Callable[[Point], PointLike], point: _native.Point) -> _native.Point:
        return self._problem.point(repair(Point(point, self._symbols)))._native

    def _multipliers(self, multipliers: MultipliersLike) -> _native.Multipliers:
        return self._problem.multipliers(multipliers)._native

    def _handles(self, constraints: tuple[Key, ...]) -> list[_native.Constraint]:
        return [handle for key in constraints for handle in self._symbols.constraint(key)._handles]
