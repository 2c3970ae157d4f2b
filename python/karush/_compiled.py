"""Solving one problem many times."""

from typing import Any

from karush import _arrays, _native
from karush._expression import Operand
from karush._handles import fitted
from karush._outcome import Callback, Outcome, observed
from karush._symbols import Key, Symbols


class Solver:
    """What `Problem.compile` gives. Each solve starts from the last, as long as that saves work."""

    def __init__(self, native: _native.Solver, symbols: Symbols) -> None:
        self._native, self._symbols = native, symbols

    def set_parameter(self, parameter: Key, value: Operand) -> None:
        """Give a parameter a new value for the next solve. The problem itself keeps the old one."""
        parameter = self._symbols.parameter(parameter)
        self._native.set_parameter(parameter._handle, fitted(value, parameter.shape))

    def set_enabled(self, constraint: Key, is_enabled: bool) -> None:
        """Switch a constraint, one side of it, or a variable's bounds off or on."""
        self._native.set_enabled(self._symbols.constraint(constraint)._handles, is_enabled)

    def solve(self, *, verbose: bool = False, callback: Callback | None = None) -> Outcome:
        """Solve at the present values, as `Problem.solve` does."""
        return observed(self._native.solve, self._symbols, verbose, callback)

    def sensitivity(self, parameter: Key) -> Any:
        """The derivative of the last optimal value by each entry of a parameter."""
        parameter = self._symbols.parameter(parameter)
        return _arrays.shaped(self._native.sensitivity(parameter._handle), parameter.shape)
