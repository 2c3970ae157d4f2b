"""Expressions with NumPy's shapes, broadcasting and indexing.

The extension module knows only matrices, whose entries count down the columns. A matrix is kept as it is,
and any other shape as one column of its entries in Fortran order. To rearrange an expression, NumPy is asked
to rearrange the numbers of its entries, so the rules are NumPy's own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.lib.array_utils import normalize_axis_tuple

from karush import _arrays, _native
from karush._arrays import Array, Indices, MatrixLike, Shape
from karush._relation import Part, Relation
from karush.errors import ModelError

Operand: TypeAlias = "Expression | MatrixLike"
Axis: TypeAlias = int | tuple[int, ...] | None

# The atoms that the extension module applies to each row of a matrix in one step.
_OF_ROWS = {"norm_p", "log_sum_exp", "max", "min", "sum_largest"}


class Owner:
    """The mark of a problem's variables. Its parameters have a mark of their own, which its dual shares."""

    def __init__(self, primal: Owner | None = None) -> None:
        self.of_parameters: object = object() if primal is None else primal.of_parameters


class Expression:
    """An array built from variables, parameters and numbers.

    `+`, `-`, `*`, `/`, `**` and `abs` act entry by entry, `@` is the matrix product, and `<=`, `>=` and `==`
    give a `Relation`. Broadcasting and indexing are NumPy's. A mistake raises `ModelError` at once.
    """

    __slots__ = ("_native", "_owner", "shape")

    # With these, NumPy and pandas leave an operator to the expression on their right.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __init__(self, native: _native.Expr, shape: Shape, owner: object) -> None:
        stored = shape if len(shape) == 2 else (math.prod(shape), 1)
        self._native = native if native.shape == stored else _native.Expr.apply("reshape", [native], stored)
        self._owner = owner
        self.shape = shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of entries."""
        return math.prod(self.shape)

    @property
    def T(self) -> Expression:
        """The transpose."""
        if self.ndim == 2:
            return apply("transpose", [self], self.shape[::-1])
        return self if self.ndim < 2 else rearrange(self, np.transpose)

    def reshape(self, *shape: Any, order: Literal["C", "F"] = "C") -> Expression:
        """The same entries in another shape. As in NumPy, they are read row by row unless `order` is "F"."""
        return rearrange(self, lambda places: places.reshape(*shape, order=order))

    def flatten(self, order: Literal["C", "F"] = "C") -> Expression:
        """All the entries, as a vector."""
        return self.reshape(-1, order=order)

    def sum(self, axis: Axis = None, *, keepdims: bool = False) -> Expression:
        """The sum of all the entries, or along some axes."""
        if self.ndim == 2 and axis in (0, 1, -1, -2) and not keepdims:
            down = axis in (0, -2)
            return apply("column_sums" if down else "row_sums", [self], (self.shape[down],))
        return reduce("sum", self, axis, keepdims)

    def mean(self, axis: Axis = None, *, keepdims: bool = False) -> Expression:
        """The mean of all the entries, or along some axes."""
        total = self.sum(axis, keepdims=keepdims)
        return total / (self.size // max(total.size, 1))

    def __getitem__(self, key: Any) -> Expression:
        # A loop over the entries must not pay for all of them at each turn.
        indices = key if isinstance(key, tuple) else (key,)
        if len(indices) == self.ndim and all(type(k) is int or isinstance(k, np.integer) for k in indices):
            if not all(-length <= k < length for k, length in zip(indices, self.shape, strict=True)):
                raise IndexError(f"the index {key} is out of bounds for the shape {self.shape}")
            place = sum(int(k) % self.shape[i] * math.prod(self.shape[:i]) for i, k in enumerate(indices))
            return apply("slice", [self], (), place, place + 1)
        return rearrange(self, lambda places: places[key])

    def __iter__(self) -> Iterator[Expression]:
        if not self.shape:
            raise TypeError("a scalar expression cannot be iterated over")
        return (self[i] for i in range(self.shape[0]))

    def __add__(self, other: Operand) -> Expression:
        return entrywise("add", [self, other])

    def __radd__(self, other: Operand) -> Expression:
        return entrywise("add", [other, self])

    def __sub__(self, other: Operand) -> Expression:
        return entrywise("subtract", [self, other])

    def __rsub__(self, other: Operand) -> Expression:
        return entrywise("subtract", [other, self])

    def __mul__(self, other: Operand) -> Expression:
        if isinstance(other, np.matrix | sp.spmatrix):
            raise ModelError(f"`*` is ambiguous for a {type(other).__name__}; write `@` or karush.multiply")
        return entrywise("times", [other, self])

    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> Expression:
        return entrywise("divide", [self, other])

    def __rtruediv__(self, other: Operand) -> Expression:
        return entrywise("divide", [other, self])

    def __matmul__(self, other: Operand) -> Expression:
        return _matmul(self, cast(other))

    def __rmatmul__(self, other: Operand) -> Expression:
        return _matmul(cast(other), self)

    def __pow__(self, exponent: float) -> Expression:
        if not isinstance(exponent, Real):
            raise ModelError(f"an exponent must be a number, not {exponent!r}")
        if exponent > 1 and exponent % 2 != 0:
            raise ModelError(
                f"x**{exponent} is convex only for x ≥ 0; karush.power(x, {exponent}) is |x|**{exponent}"
            )
        return entrywise("power", [self], exponent)

    def __neg__(self) -> Expression:
        return entrywise("negative", [self])

    def __pos__(self) -> Expression:
        return self

    def __abs__(self) -> Expression:
        return entrywise("abs", [self])

    def __le__(self, other: Operand) -> Relation:
        return relate("at_most", [self, other])

    def __ge__(self, other: Operand) -> Relation:
        return relate("at_least", [self, other])

    def __eq__(self, other: Operand) -> Relation:  # type: ignore[override]
        return relate("equal", [self, other])

    __hash__ = object.__hash__

    def __array_function__(self, function: Callable[..., Any], *_: object) -> Any:
        # NumPy would otherwise take the expression for one entry of an array.
        raise TypeError(
            f"numpy.{function.__name__} does not take an expression; use karush's function or `@`"
        )

    def __repr__(self) -> str:
        return f"<karush.Expression of shape {self.shape}>"


class _Limits(Expression):
    """Numbers of which some are infinite. The extension module takes them as limits, but cannot move them."""

    __slots__ = ("entries",)

    def __init__(self, array: Array) -> None:
        self.entries = array.flatten(order="F")
        super().__init__(
            _native.Expr(array if array.ndim == 2 else self.entries[:, None], None), array.shape, None
        )


def constant(name: str | None, values: MatrixLike) -> Expression:
    """Numbers under a name, which printed problems and their duals then use. Its uses share one copy."""
    label = name or "a constant"
    if sp.issparse(values) and np.ndim(values) == 2:
        matrix = _arrays.matrix(label, values)
        return Expression(_native.Expr(matrix, name), matrix.shape, None)
    array = _arrays.real(label, values)
    if np.isinf(array).any():
        return _Limits(array)
    # Equal entries in one column are kept, and printed, as a single number.
    is_whole = array.ndim == 2 and (name is not None or not (array == array.flat[:1]).all())
    stored = array if is_whole else array.reshape(-1, 1, order="F")
    return Expression(_native.Expr(stored, name), array.shape, None)


def cast(value: Operand) -> Expression:
    """An expression as it is, and numbers as a constant."""
    if isinstance(value, Expression):
        return value
    if isinstance(value, list | tuple) and any(isinstance(entry, Expression) for entry in value):
        raise ModelError("a list of expressions is not an expression; join them with karush.hstack or vstack")
    return constant(None, value)


def owner_of(operands: Sequence[Expression]) -> object:
    """The mark of the problem whose variables they hold, or else of that whose parameters they do, if any."""
    owners = {operand._owner for operand in operands} - {None}
    if len(owners) > 1:
        owners -= {owner.of_parameters for owner in owners if isinstance(owner, Owner)}
    if len(owners) > 1:
        raise ModelError("these expressions hold the variables or parameters of different problems")
    return next(iter(owners), None)


def apply(name: str, operands: Sequence[Expression], shape: Shape, *numbers: float) -> Expression:
    """A function of the extension module, whose result has this shape."""
    return Expression(
        _native.Expr.apply(name, [x._native for x in operands], numbers), shape, owner_of(operands)
    )


def places_of(shape: Shape) -> Indices:
    """The number of each entry."""
    return np.arange(math.prod(shape), dtype=np.intp).reshape(shape, order="F")


def gather(x: Expression, places: Indices) -> Expression:
    """The entries with these numbers, in the same arrangement."""
    if isinstance(x, _Limits):
        return cast(x.entries[places])
    flat = np.ravel(places, order="F")
    if flat.size == x.size and (np.diff(flat) == 1).all():
        return Expression(x._native, np.shape(places), x._owner)
    if flat.size and (np.diff(flat) == 1).all():
        return apply("slice", [x], np.shape(places), flat[0], flat[-1] + 1)
    return Expression(x._native.select(flat), np.shape(places), x._owner)


def rearrange(x: Expression, function: Callable[[Indices], Any]) -> Expression:
    """What `function` would make of the expression, if it only moves, drops or repeats entries."""
    try:
        return gather(x, function(places_of(x.shape)))
    except ValueError as error:
        raise ModelError(str(error)) from None


def broadcast_to(x: Expression, shape: Shape) -> Expression:
    """The expression repeated to fill a shape."""
    if x.shape == shape:
        return x
    if not isinstance(x, _Limits):
        # The extension module repeats a scalar, a row or a column by itself, and prints that plainly.
        if x.shape == ():
            return x + np.zeros(shape)
        if len(shape) == 2 and x.shape in [shape[1:], (1, shape[1]), (shape[0], 1)]:
            line = apply("transpose", [x], (1, x.size)) if x.ndim == 1 else x
            return apply("add", [line, cast(np.zeros(shape))], shape)
    return rearrange(x, lambda places: np.broadcast_to(places, shape))


def broadcast(operands: Sequence[Operand]) -> tuple[list[Expression], Shape]:
    """The operands in their common shape. The extension module repeats a scalar by itself."""
    parts = [cast(operand) for operand in operands]
    shapes = {part.shape for part in parts} - {()}
    if len(shapes) < 2:
        return parts, next(iter(shapes), ())
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(part.shape) for part in parts)
        raise ModelError(f"the shapes {listed} cannot be broadcast together") from None
    return [part if part.size == 1 else broadcast_to(part, shape) for part in parts], shape


def entrywise(name: str, operands: Sequence[Operand], *numbers: float) -> Expression:
    """A function that acts on each entry."""
    return apply(name, *broadcast(operands), *numbers)


def relate(kind: str, operands: Sequence[Operand], *numbers: float) -> Relation:
    """A relation that holds for each entry."""
    parts, shape = broadcast(operands)
    return Relation(shape, [Part(kind, [part._native for part in parts], list(numbers))], owner_of(parts))


def fibres(x: Expression, axis: Axis, keepdims: bool = False) -> tuple[Indices, Shape]:
    """The places of the entries, with a column for each result of a reduction; and the results' shape."""
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    kept = tuple(length for k, length in enumerate(x.shape) if k not in axes)
    moved = np.moveaxis(places_of(x.shape), axes, range(len(axes)))
    columns = moved.reshape(math.prod(moved.shape[: len(axes)]), math.prod(kept), order="F")
    return columns, tuple(1 if k in axes else n for k, n in enumerate(x.shape)) if keepdims else kept


def reduce(name: str, operand: Operand, axis: Axis, keepdims: bool, *numbers: float) -> Expression:
    """A function of all the entries, or of those along some axes."""
    x = cast(operand)
    if axis is None:
        return apply(name, [x], (1,) * x.ndim if keepdims else (), *numbers)
    columns, shape = fibres(x, axis, keepdims)
    if name == "sum":
        return apply("column_sums", [gather(x, columns)], shape)
    if name in _OF_ROWS:
        rows = x if x.ndim == 2 and axis in (1, -1) else gather(x, columns).T
        return apply(f"row_{name}", [rows], shape, *numbers)
    return apply("stack", [apply(name, [gather(x, column)], (), *numbers) for column in columns.T], shape)


def _matmul(a: Expression, b: Expression) -> Expression:
    if not (1 <= a.ndim <= 2 and 1 <= b.ndim <= 2 and a.shape[-1] == b.shape[0]):
        raise ModelError(f"cannot take the matrix product of the shapes {a.shape} and {b.shape}")
    if a.ndim == 1:
        return apply("dot", [a, b], ()) if b.ndim == 1 else apply("matmul", [b.T, a], b.shape[1:])
    return apply("matmul", [a, b], a.shape[:1] + b.shape[1:])
