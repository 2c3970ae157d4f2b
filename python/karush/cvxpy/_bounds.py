"""Gives karush the rows of CVXPY's standard form that are bounds, as bounds.

CVXPY offers solvers its variables' bounds, but a solver that accepts them also gets the bounds that CVXPY
infers for its auxiliary variables. In CVXPY 1.10 those can be wrong: `pos(1 - multiply(y, X @ w))` is bounded
to exactly 1, and the solver then finds the optimum of another problem. So karush declines the offer, and
reads the bounds from the rows that CVXPY writes instead.
"""

import copy
from typing import Any

import numpy as np
import scipy.sparse as sp
from cvxpy import settings as keys

from karush._arrays import Array


class Bounds:
    """Moves rows `±xⱼ ≤ b` out of `data`, one for each side of a variable, and restores their duals."""

    def __init__(self, data: dict[str, Any]) -> None:
        matrix, sides, dimensions = sp.csr_array(data[keys.A]), data[keys.B], copy.copy(data[keys.DIMS])
        rows = dimensions.zero + np.arange(dimensions.nonneg)
        rows = rows[(np.diff(matrix.indptr)[rows] == 1) & (sides[rows] > -np.inf)]
        rows = rows[np.abs(matrix.data[matrix.indptr[rows]]) == 1]
        columns, signs = matrix.indices[matrix.indptr[rows]], matrix.data[matrix.indptr[rows]]
        _, first = np.unique(signs * (columns + 1), return_index=True)
        rows, columns, signs = rows[first], columns[first], signs[first]

        limits = np.tile([[-np.inf], [np.inf]], matrix.shape[1])
        limits[(signs > 0).astype(int), columns] = signs * sides[rows]
        # Bounds that cross stay rows, so that the solver finds their Farkas ray.
        is_crossed = limits[0] > limits[1]
        limits[:, is_crossed] = [[-np.inf], [np.inf]]
        self._rows, self._columns, self._signs = (
            part[~is_crossed[columns]] for part in (rows, columns, signs)
        )

        self._is_kept = np.ones(len(sides), dtype=bool)
        self._is_kept[self._rows] = False
        dimensions.nonneg -= len(self._rows)
        data[keys.A], data[keys.B], data[keys.DIMS] = matrix[self._is_kept], sides[self._is_kept], dimensions
        data[keys.LOWER_BOUNDS], data[keys.UPPER_BOUNDS] = limits

    def restore(self, duals: Array, bound_multipliers: Array) -> Array:
        """The duals of all the rows, from those of the rows that were kept."""
        whole = np.empty(len(self._is_kept))
        whole[self._is_kept] = duals
        whole[self._rows] = np.maximum(self._signs * bound_multipliers[self._columns], 0)
        return whole
