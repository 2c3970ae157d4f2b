"""What a problem gives out for its variables, parameters and constraints."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from karush import _arrays, _native
from karush._arrays import MatrixLike, Shape
from karush._expression import Expression, Operand, Owner, broadcast_to, cast
from karush.errors import ArgumentError, ModelError


class Constraint:
    """A constraint of a problem, or a variable's bounds. It fetches their multipliers.

    The multiplier of `a <= b` or `a >= b` is nonnegative, and that of `a == b` multiplies `a − b`. A
    two-sided constraint has that of its `upper` side less that of its `lower`.
    """

    __slots__ = ("_handles", "_shape", "name")

    def __init__(self, handles: Sequence[_native.Constraint], name: str, shape: Shape | None) -> None:
        self._handles, self._shape = handles, shape
        self.name = name

    @property
    def lower(self) -> Constraint:
        """The side `l ≤ a` of a two-sided constraint."""
        return Constraint([handle.lower() for handle in self._handles], f"{self.name}.lower", self._shape)

    @property
    def upper(self) -> Constraint:
        """The side `a ≤ u` of a two-sided constraint."""
        return Constraint([handle.upper() for handle in self._handles], f"{self.name}.upper", self._shape)

    def __repr__(self) -> str:
        return f"<karush.Constraint {self.name}>"


class Variable(Expression):
    """What the solver chooses. `Problem.variable` makes one."""

    __slots__ = ("_handle", "bounds", "name")

    def __init__(self, handle: _native.Variable, name: str, shape: Shape, owner: object) -> None:
        super().__init__(handle.expr(), shape, owner)
        self._handle = handle
        self.name = name
        self.bounds = Constraint([handle.bounds()], name, shape)
        """Its bounds, as a two-sided constraint."""

    def __repr__(self) -> str:
        return f"<karush.Variable {self.name} of shape {self.shape}>"


class Parameter(Expression):
    """Data that may change between solves. `Problem.parameter` makes one."""

    __slots__ = ("_handle", "name")

    def __init__(self, handle: _native.Parameter, name: str, shape: Shape, owner: object) -> None:
        super().__init__(handle.expr(), shape, owner)
        self._handle = handle
        self.name = name

    def __repr__(self) -> str:
        return f"<karush.Parameter {self.name} of shape {self.shape}>"


class FeatureVector:
    """A variable `w` in the feature space of a kernel. `Problem.feature_vector` makes one.

    Points are the rows of a dense or sparse matrix.
    """

    def __init__(self, handle: _native.FeatureVector, name: str, owner: object) -> None:
        self._handle, self._owner = handle, owner
        self._width: int | None = None
        self.name = name

    def at(self, X: MatrixLike) -> Expression:
        """The vector of `⟨w, Φ(xᵢ)⟩`, with an entry for each point."""
        values = self._handle.at(self._points(X))
        return Expression(values, values.shape[:1], self._owner)

    def distances_squared(self, X: MatrixLike) -> Expression:
        """The vector of `‖Φ(xᵢ) − w‖²`, with an entry for each point."""
        values = self._handle.distances_squared(self._points(X))
        return Expression(values, values.shape[:1], self._owner)

    def norm_squared(self) -> Expression:
        """`‖w‖²`. It must have a positive weight in the objective, or be limited by a constraint."""
        return Expression(self._handle.norm_squared(), (), self._owner)

    def _points(self, X: MatrixLike) -> _native.Points:
        # A vector could be one point or one feature.
        if np.ndim(X) != 2:  # type: ignore[arg-type]
            raise ArgumentError("X must be a matrix with a row for each point", name="X")
        rows = _arrays.matrix("X", X, self._width)
        points, self._width = _native.Points(rows), rows.shape[1]
        return points

    def __repr__(self) -> str:
        return f"<karush.FeatureVector {self.name}>"


def fitted(value: Operand, shape: Shape) -> _native.Expr:
    """A value for a variable, a bound or a parameter of this shape."""
    given = cast(value)
    if isinstance(given._owner, Owner):
        raise ModelError("a value or a bound may hold numbers and parameters, but no variable")
    return (given if given.shape == () else broadcast_to(given, shape))._native
