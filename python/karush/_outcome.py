"""What a model's solve returns."""

from collections.abc import Callable
from typing import Any, TypeAlias, Unpack

from karush import _native, _settings
from karush._reports import Certificate
from karush._settings import Settings
from karush._symbols import Key, Symbols
from karush._values import Multipliers, Point


class Solution:
    """A point and multipliers, with their residuals on the problem as stated. It carries no status."""

    objective: float
    dual_objective: float
    gap: float
    primal_residual: float
    dual_residual: float
    least_tolerance: float
    """The least tolerance at which this passes as optimal."""
    is_polished: bool
    """Whether complementarity is exact, so that zeros are too."""
    caveat: str | None
    """A reason for doubt that the residuals do not show."""
    iterations: int
    seconds: float

    def __init__(self, native: _native.Solution, symbols: Symbols) -> None:
        self._native = native
        self.point = Point(native.point(), symbols)
        self.multipliers = Multipliers(native.multipliers(), symbols)
        vars(self).update(native.measures())

    def value(self, key: Key) -> Any:
        """The value of a variable or an expression."""
        return self.point[key]

    def multiplier(self, key: Key) -> Any:
        """The multiplier of a constraint."""
        return self.multipliers[key]

    def certify(self, **settings: Unpack[Settings]) -> Certificate:
        """Prove bounds on the optimal value. The solution is only a hint, and need not be feasible."""
        return Certificate(**self._native.certify(_settings.convert(settings)))

    def __repr__(self) -> str:
        return f"<karush.Solution with objective {self.objective:.10g} and gap {self.gap:.1e}>"


class Outcome:
    """How a solve ended.

    `objective`, `point`, `multipliers`, `value` and `multiplier` read the optimal solution. They raise
    `NotOptimalError` if there is none, so a run that stopped early is never mistaken for one that did not.
    """

    def __init__(self, native: _native.Outcome, symbols: Symbols) -> None:
        self._native, self._symbols = native, symbols
        best, farkas, improving = native.best(), native.farkas_ray(), native.improving_ray()
        self.status = native.status()
        """`optimal`, `infeasible` and `unbounded` were checked on the data. Any other claims nothing."""
        self.iterations, self.seconds, self.algorithm = native.statistics()
        self.best = None if best is None else Solution(best, symbols)
        """The optimal solution, or the best one of a run that stopped."""
        self.farkas_ray = None if farkas is None else Multipliers(farkas, symbols)
        """If infeasible, multipliers that add the constraints up to a contradiction."""
        self.feasible_point = None if improving is None else Point(improving[0], symbols)
        """If unbounded, where `direction` starts."""
        self.direction = None if improving is None else Point(improving[1], symbols)
        """If unbounded, a direction that stays feasible while the objective improves without end."""

    def optimal(self) -> Solution:
        """The solution, if it is optimal."""
        if self.status == "optimal" and self.best is not None:
            return self.best
        return Solution(self._native.optimal(), self._symbols)

    @property
    def objective(self) -> float:
        """The optimal value."""
        return self.optimal().objective

    @property
    def point(self) -> Point:
        """The optimal point."""
        return self.optimal().point

    @property
    def multipliers(self) -> Multipliers:
        """The optimal multipliers."""
        return self.optimal().multipliers

    def value(self, key: Key) -> Any:
        """The value of a variable or an expression at the optimum."""
        return self.point[key]

    def multiplier(self, key: Key) -> Any:
        """The optimal multiplier of a constraint."""
        return self.multipliers[key]

    def certify(self, **settings: Unpack[Settings]) -> Certificate:
        """Prove bounds on the optimal value, or that there is none, with rounding accounted for."""
        return Certificate(**self._native.certify(_settings.convert(settings)))

    def __repr__(self) -> str:
        return self._native.text().rstrip()


Callback: TypeAlias = Callable[[Solution], object]
Observer: TypeAlias = Callable[[_native.Solution], bool]


def observed(
    run: Callable[[Observer | None], _native.Outcome],
    symbols: Symbols,
    verbose: bool,
    callback: Callback | None,
) -> Outcome:
    """Run a solve with its log and its callback."""
    outcome = Outcome(run(_settings.observer(lambda raw: Solution(raw, symbols), verbose, callback)), symbols)
    if verbose:
        print(outcome)
    return outcome
