"""Pictures as SVG. A notebook shows them by itself, and they need no plotting library."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from karush import _arrays, _native
from karush._arrays import MatrixLike
from karush._lagrangian import Ascent, Lagrangian
from karush._outcome import Solution
from karush._problem import Problem
from karush._symbols import Key
from karush._values import MultipliersLike
from karush.errors import ArgumentError

if TYPE_CHECKING:
    from karush.svm import SVC, NuSVC

__all__ = ["Picture", "boundary", "bounds", "dual_function", "region", "tuning"]


class Picture:
    """A drawing. Its words are only ever text, never markup."""

    def __init__(self, native: _native.Picture) -> None:
        self._native = native

    def title(self, title: str) -> Picture:
        """The same picture under another title."""
        return Picture(self._native.with_title(title))

    def axis_names(self, horizontal: str, vertical: str) -> Picture:
        """The same picture with other names on its axes."""
        return Picture(self._native.with_axis_names(horizontal, vertical))

    def to_svg(self) -> str:
        """A whole SVG document."""
        return self._native.svg()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as SVG, atomically."""
        self._native.save(path)

    _repr_svg_ = to_svg

    def __repr__(self) -> str:
        return "<karush.plot.Picture>"


def bounds(run: Ascent | Iterable[Solution]) -> Picture:
    """Draw both objectives and their gap, for a dual ascent or for the iterates that a callback has kept."""
    if isinstance(run, Ascent):
        steps, pairs = np.arange(len(run.dual_bounds)), np.column_stack([run.primal_bounds, run.dual_bounds])
    else:
        iterates = list(run)
        # A second run on the same problem may count from the start.
        steps = np.maximum.accumulate(np.array([iterate.iterations for iterate in iterates], dtype=int))
        pairs = np.array([(iterate.objective, iterate.dual_objective) for iterate in iterates])
    known = np.where(np.isnan(pairs), np.inf, pairs)
    return Picture(_native.Picture.bounds([(k, *pair) for k, pair in zip(steps, known, strict=True)]))


def dual_function(
    lagrangian: Lagrangian,
    constraint: Key,
    span: tuple[float, float],
    *,
    entry: int = 0,
    at: MultipliersLike | None = None,
) -> Picture:
    """Draw the dual function as one multiplier runs over `span`, and the others stay `at` their values.

    The multiplier is that of one `entry` of the constraint, counted down the columns.
    """
    handles = lagrangian._handles((constraint,))
    if len(handles) != 1 or entry < 0:
        raise ArgumentError("the multiplier must be one entry of a single constraint or cone", name="entry")
    multipliers = lagrangian._multipliers(at or {})
    return Picture(
        _native.Picture.dual_function(lagrangian._native, multipliers, handles[0], entry, tuple(span))
    )


def region(
    problem: Problem,
    path: Iterable[Solution | ArrayLike] = (),
    *,
    window: tuple[tuple[float, float], tuple[float, float]] | None = None,
) -> Picture:
    """Draw the feasible set of two variables, the objective's contours, and a path of points or iterates.

    `window` has the ranges to show of the first variable and of the second.
    """
    spots = [
        _arrays.vector("path", spot.point.entries if isinstance(spot, Solution) else spot, 2) for spot in path
    ]
    ranges = None if window is None else (tuple(window[0]), tuple(window[1]))
    return Picture(_native.Picture.region(problem._native, [tuple(spot) for spot in spots], ranges))


def boundary(classifier: SVC | NuSVC, X: MatrixLike, y: ArrayLike) -> Picture:
    """Draw points of two features and two classes, with a fitted classifier's boundary and margins."""
    points = classifier._points(X)
    if classifier._is_precomputed:
        raise ArgumentError("a precomputed or callable kernel cannot be drawn", name="classifier")
    labels = np.ravel(y).astype(classifier.classes_.dtype)
    names = [str(label) for label in classifier.classes_]
    return Picture(
        _native.Picture.boundary(classifier._machine, names, points, [str(label) for label in labels])
    )


def tuning(errors: ArrayLike, costs: ArrayLike, kernels: Sequence[object]) -> Picture:
    """Draw the errors of a grid search, which have a row for each cost and a column for each kernel."""
    grid = np.atleast_2d(_arrays.real("errors", errors))
    return Picture(
        _native.Picture.tuning(grid, _arrays.vector("costs", costs), [str(kernel) for kernel in kernels])
    )
