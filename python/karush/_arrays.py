"""Checks users' arrays, and hands them to the extension module without a copy where their type allows."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from karush.errors import ArgumentError

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
MatrixLike: TypeAlias = "ArrayLike | sp.sparray[Any, Any] | sp.spmatrix[Any]"
Shape: TypeAlias = tuple[int, ...]

# The most that SciPy's usual indices count, which is also the most features of a point.
_LONGEST_SIDE = 2**31 - 1

# In an array of objects, NumPy would make floats of these too.
_NOT_REAL = (str, bytes, np.complexfloating, np.datetime64, np.timedelta64)


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix. The extension module checks them."""

    name: str
    shape: tuple[int, int]
    by_rows: bool
    offsets: Indices
    indices: Indices
    values: Array


def real(name: str, value: object) -> Array:
    """Convert to `float64`, unless that would lose something: an imaginary part, a mask, or text."""
    if type(value) is np.ndarray and value.dtype == np.float64 and value.flags.aligned:
        return value
    if _is_masked(value):
        raise ArgumentError(f"{name} has masked entries; fill them in first", name=name)
    try:
        array = np.asarray(value.toarray() if sp.issparse(value) else value)  # type: ignore[attr-defined]
        is_lossy = array.dtype.kind == "O" and any(isinstance(entry, _NOT_REAL) for entry in array.flat)
        if array.dtype.kind in "biufO" and not is_lossy:
            return np.require(array, np.float64, "A")
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"{name} must be an array of real numbers: {error}", name=name) from error
    raise ArgumentError(f"{name} must hold real numbers, not {array.dtype}", name=name)


def _is_masked(value: object) -> bool:
    """NumPy also drops the masks of rows that come in a list."""
    parts = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts)


def vector(name: str, value: object, length: int | None = None) -> Array:
    """Convert to a vector. A single row or column will do, and so will a number for a vector of one."""
    array = real(name, value)
    if array.ndim != 1:
        if np.squeeze(array).ndim > 1:
            raise ArgumentError(f"{name} must be a vector, not of shape {array.shape}", name=name)
        array = array.reshape(-1)
    if length is not None and len(array) != length:
        raise ArgumentError(f"{name} must have {length} entries, not {len(array)}", name=name)
    return array


def limits(name: str, value: object, length: int, absent: float) -> Array:
    """Convert lower or upper limits. A number stands for all of them, and `None` for `absent`."""
    array = real(name, absent if value is None else value)
    return np.full(length, array) if array.ndim == 0 else vector(name, array, length)


def refuse(name: str, array: Array, is_faulty: NDArray[np.bool_], expected: str) -> None:
    """Name the first faulty entry, if there is one."""
    if is_faulty.any():
        place = tuple(np.argwhere(is_faulty)[0].tolist())
        entry = f"{name}{list(place)}" if place else name
        raise ArgumentError(f"{entry} must be {expected}, not {array[place]}", name=entry)


def matrix(name: str, value: Any, columns: int | None = None) -> Array | Compressed:
    """Convert to a dense or a compressed matrix. A vector is one row."""
    result: Array | Compressed
    if not isinstance(value, np.ndarray) and getattr(value, "ndim", 0) == 2 and sp.issparse(value):
        result = _compressed(name, value)
    else:
        result = real(name, value)
        if result.ndim > 2:
            raise ArgumentError(f"{name} must be a matrix, not of shape {result.shape}", name=name)
        if result.ndim < 2:
            result = result.reshape(1, -1) if result.size else result.reshape(0, columns or 0)
    if columns is not None and result.shape[1] != columns:
        raise ArgumentError(f"{name} must have {columns} columns, not {result.shape[1]}", name=name)
    return result


def _compressed(name: str, value: Any) -> Compressed:
    # A sparse matrix can declare any shape for nothing, and converting it takes a number for each line.
    if max(value.shape) > _LONGEST_SIDE:
        raise ArgumentError(f"{name} is too large: it may have {_LONGEST_SIDE} rows or columns", name=name)
    if value.format not in ("csr", "csc"):
        value = value.tocsc()
    offsets, indices = (np.asarray(part, np.intp) for part in (value.indptr, value.indices))
    return Compressed(name, value.shape, value.format == "csr", offsets, indices, real(name, value.data))


def shaped(entries: Array, shape: Shape) -> Any:
    """Lay entries out down the columns. A scalar is a `float`."""
    return entries.item() if shape == () else entries.reshape(shape, order="F")


def plain_shape(rows: int, columns: int) -> Shape:
    """The NumPy shape of a matrix that came without one: a column is a vector, and one entry a scalar."""
    return (rows, columns) if columns != 1 else (rows,) if rows != 1 else ()
