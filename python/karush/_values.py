"""Values for all of a problem's variables, and for all its multipliers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from karush import _arrays, _native
from karush._arrays import Array, MatrixLike, Shape
from karush._expression import Expression, cast
from karush._handles import Constraint, FeatureVector, Variable, fitted
from karush._symbols import Key, Symbols
from karush.errors import ModelError


class Expansion:
    """The value `w = Σ βᵢΦ(xᵢ)` of a feature vector. Called on points, it gives each `⟨w, Φ(x)⟩`."""

    def __init__(self, native: _native.Expansion, vector: FeatureVector) -> None:
        self._native, self._vector = native, vector

    @property
    def coefficients(self) -> Array:
        """The `βᵢ`, one for each point at which the problem evaluates `w`."""
        return self._native.coefficients()

    def __call__(self, X: MatrixLike) -> Array:
        """Evaluate at each row of `X`."""
        return self._native.evaluate(self._vector._points(X))


class Point:
    """A value for every variable: a solution, a direction, or any point of interest.

    `point[key]` gives the value of a variable, by its handle or its name, or that of any expression. A
    scalar is a `float`, and a feature vector an `Expansion`.
    """

    def __init__(self, native: _native.Point, symbols: Symbols) -> None:
        self._native, self._symbols = native, symbols

    @property
    def entries(self) -> Array:
        """Every scalar variable, in the order of `Problem.variable_names`."""
        return self._native.entries()

    def __getitem__(self, key: Key) -> Any:
        found = self._symbols.variable(key) if isinstance(key, str) else self._symbols.translation(key)
        match found:
            case FeatureVector():
                return Expansion(self._native.feature_value(found._handle), found)
            case Variable():
                return _arrays.shaped(self._native.value(found._handle), found.shape)
            case Expression():
                return _arrays.shaped(self._native.evaluate(found._native), found.shape)
        raise ModelError(f"{key!r} is not a variable or an expression of this problem")

    def replace(self, values: Mapping[Key, ArrayLike]) -> Point:
        """The same point, but for these variables. A feature vector is given its coefficients."""
        native, plain = self._native, []
        for key, value in values.items():
            variable = self._symbols.variable(key)
            if isinstance(variable, FeatureVector):
                native = native.with_coefficients(variable._handle, cast(value)._native)
            else:
                plain.append((variable._handle, fitted(value, variable.shape)))
        return Point(native.with_values(plain), self._symbols)

    def __repr__(self) -> str:
        return f"<karush.Point {self.entries}>"


class Multipliers:
    """The `λ ≥ 0` and `μ` of `L = f + λᵀg + μᵀh`, for all the constraints and bounds.

    `multipliers[key]` gives those of one constraint, by its handle or its name, in its shape.
    """

    def __init__(self, native: _native.Multipliers, symbols: Symbols) -> None:
        self._native, self._symbols = native, symbols

    def __getitem__(self, key: Key) -> Any:
        constraint = self._symbols.constraint(key)
        parts = [self._native.value(handle).ravel(order="F") for handle in constraint._handles]
        return _arrays.shaped(np.concatenate([[], *parts]), self._shape(constraint))

    def replace(self, values: Mapping[Key, ArrayLike]) -> Multipliers:
        """The same multipliers, but for these constraints."""
        pairs = []
        for key, value in values.items():
            constraint = self._symbols.constraint(key)
            shape, given = self._shape(constraint), _arrays.real(constraint.name, value)
            try:
                entries = np.broadcast_to(given, shape).ravel(order="F")
            except ValueError:
                raise ModelError(
                    f"the multiplier of {constraint.name} has the shape {shape}, not {given.shape}"
                ) from None
            for handle, part in zip(
                constraint._handles, np.split(entries, len(constraint._handles)), strict=True
            ):
                pairs.append(
                    (handle, cast(part.reshape(self._native.value(handle).shape, order="F"))._native)
                )
        return Multipliers(self._native.with_values(pairs), self._symbols)

    def _shape(self, constraint: Constraint) -> Shape:
        if constraint._shape is not None:
            return constraint._shape
        return _arrays.plain_shape(*self._native.value(constraint._handles[0]).shape)

    def __repr__(self) -> str:
        return f"<karush.Multipliers of {len(self._symbols.constraints)} constraints>"


PointLike: TypeAlias = Point | Mapping[Key, ArrayLike]
"""A point, or the values of the variables that are not zero."""

MultipliersLike: TypeAlias = Multipliers | Mapping[Key, ArrayLike]
"""Multipliers, or those of the constraints for which they are not zero."""
