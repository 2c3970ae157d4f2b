"""Linear functions of expressions, with the names and the rules of NumPy."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from karush._arrays import Indices
from karush._expression import (
    Axis,
    Expression,
    Operand,
    apply,
    cast,
    entrywise,
    fibres,
    gather,
    places_of,
    rearrange,
)
from karush.errors import ModelError


def sum(x: Operand, axis: Axis = None, *, keepdims: bool = False) -> Expression:
    """The sum of all the entries, or along some axes."""
    return cast(x).sum(axis, keepdims=keepdims)


def multiply(a: Operand, b: Operand) -> Expression:
    """The product entry by entry."""
    return entrywise("times", [a, b])


def trace(x: Operand) -> Expression:
    """The sum of the diagonal of a square matrix."""
    return apply("trace", [cast(x)], ())


def diag(x: Operand) -> Expression:
    """The diagonal of a matrix, or the matrix that has a vector for its diagonal."""
    x = cast(x)
    if x.ndim == 1:
        return apply("diagonal_matrix", [x], x.shape * 2)
    if x.ndim == 2:
        return apply("diagonal", [x], (min(x.shape),))
    raise ModelError(f"diag takes a vector or a matrix, not the shape {x.shape}")


def cumsum(x: Operand, axis: int | None = None) -> Expression:
    """The running sums along an axis, or over all the entries row by row."""
    x = cast(x).flatten() if axis is None else cast(x)
    columns, _ = fibres(x, axis or 0)
    if len(columns) < 2:
        return x
    sums = apply("cumulative_sum", [gather(x, columns)], columns.shape)
    return gather(sums, np.argsort(columns.ravel(order="F")).reshape(x.shape, order="F"))


def diff(x: Operand, n: int = 1, axis: int = -1) -> Expression:
    """The steps between neighbours along an axis, taken `n` times."""
    if n < 0:
        raise ModelError(f"the order of diff must be at least 0, not {n}")
    x = cast(x)
    for _ in range(n):
        later, earlier = (rearrange(x, lambda places, k=k: np.delete(places, k, axis)) for k in (0, -1))  # type: ignore[misc]
        x = later - earlier
    return x


def join(parts: Iterable[Operand], function: Callable[[list[Indices]], Any]) -> Expression:
    """What `function` would make of the parts, if it only arranges their entries."""
    pieces = [cast(part) for part in parts]
    starts = np.cumsum([0, *(piece.size for piece in pieces)])
    try:
        places = function(
            [start + places_of(piece.shape) for start, piece in zip(starts, pieces, strict=False)]
        )
    except ValueError as error:
        raise ModelError(str(error)) from None
    return gather(apply("stack", pieces, (int(starts[-1]),)), places)


def concatenate(parts: Iterable[Operand], axis: int | None = 0) -> Expression:
    """The parts one after another, along an axis."""
    return join(parts, lambda places: np.concatenate(places, axis))


def hstack(parts: Iterable[Operand]) -> Expression:
    """Scalars and vectors in one vector, or matrices side by side."""
    return join(parts, np.hstack)


def vstack(parts: Iterable[Operand]) -> Expression:
    """Rows and matrices, one above another."""
    return join(parts, np.vstack)


def block(rows: Sequence[Sequence[Operand]]) -> Expression:
    """The matrix that has these rows of blocks."""
    return vstack(join(row, lambda places: np.block([places])) for row in rows)
