"""CVXPY's variables and parameters, with their attributes."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from karush import _arrays, affine, atoms, cones
from karush._expression import Expression, broadcast_to, cast, gather
from karush._model import Sign
from karush._problem import Problem
from karush.cvxpy._rules import Untranslatable
from karush.errors import ArgumentError, UnsupportedError


def parameter(problem: Problem, leaf: cp.Parameter) -> Expression:
    """Add a parameter, with its present value and the strictest sign that it declares."""
    value = leaf.value if leaf.sparse_idx is None else leaf.value_sparse
    if value is None:
        raise ArgumentError(f"the parameter `{leaf.name()}` has no value", name=leaf.name())
    value = _arrays.real(leaf.name(), value)
    # CVXPY lets a `pos` parameter be 0.
    signs: list[tuple[Sign, bool]] = [
        ("positive", leaf.is_pos() and bool(value.all())),
        ("negative", leaf.is_neg() and bool(value.all())),
        ("nonnegative", leaf.is_nonneg()),
        ("nonpositive", leaf.is_nonpos()),
    ]
    return problem.parameter(leaf.name(), value, next((sign for sign, holds in signs if holds), "any"))


def variable(problem: Problem, leaf: cp.Variable, translate: Callable[[Any], Expression]) -> Expression:
    """Add a variable. Signs become bounds, and `PSD` or `NSD` a constraint named `X.psd` or `X.nsd`."""
    name, attributes = leaf.name(), leaf.attributes
    if np.size(leaf.boolean_idx) or np.size(leaf.integer_idx):
        raise UnsupportedError(
            f"`{name}` is an integer variable, and karush has none", what="an integer variable"
        )
    is_symmetric = attributes["symmetric"] or attributes["PSD"] or attributes["NSD"]
    if leaf.ndim > 2 and (is_symmetric or attributes["diag"]):
        raise Untranslatable("a batch of structured matrices")
    lower, upper = (_bound(leaf, side, translate) for side in (0, 1))
    if attributes["diag"] or leaf.sparse_idx is not None:
        return _patterned(problem, leaf, lower, upper)
    x = problem.variable(name, leaf.shape, lower=lower, upper=upper, symmetric=is_symmetric)
    if attributes["PSD"] or attributes["NSD"]:
        suffix, definite = ("psd", x) if attributes["PSD"] else ("nsd", -x)
        problem.constrain(f"{name}.{suffix}", cones.semidefinite(definite))
    return x


def _bound(leaf: cp.Variable, side: int, translate: Callable[[Any], Expression]) -> Expression | None:
    """The tighter of a stated bound and the variable's sign."""
    is_signed = leaf.is_nonpos() if side else leaf.is_nonneg()
    stated = None if leaf.bounds is None else leaf.bounds[side]
    if stated is None:
        return cast(0.0) if is_signed else None
    if isinstance(stated, cp.Expression):
        return (
            (atoms.minimum if side else atoms.maximum)(translate(stated), 0)
            if is_signed
            else translate(stated)
        )
    numbers = _arrays.real("a bound", stated)
    return cast((np.minimum if side else np.maximum)(numbers, 0) if is_signed else numbers)


def _patterned(problem: Problem, leaf: cp.Variable, *bounds: Expression | None) -> Expression:
    """A diagonal or sparse variable, whose free entries become a vector."""
    pattern = np.diag_indices(leaf.shape[0]) if leaf.attributes["diag"] else tuple(leaf.sparse_idx)
    places = np.ravel_multi_index(pattern, leaf.shape, order="F")
    lower, upper = (
        bound if bound is None or bound.shape == () else gather(broadcast_to(bound, leaf.shape), places)
        for bound in bounds
    )
    entries = problem.variable(leaf.name(), len(places), lower=lower, upper=upper)
    if leaf.attributes["diag"]:
        return affine.diag(entries)
    spread = sp.csc_array(
        (np.ones(len(places)), (places, np.arange(len(places)))), shape=(leaf.size, len(places))
    )
    return (cast(spread) @ entries).reshape(leaf.shape, order="F")
