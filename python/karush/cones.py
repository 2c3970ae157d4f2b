"""Two-sided constraints, and constraints that put expressions in a cone.

A relation `u ∈ K` adds `−⟨λ, u⟩` to the Lagrangian, with `λ` in the dual cone. The multiplier has the shape
of `u`, whose first axis runs over the arguments in the order in which they are given.
"""

import numpy as np
from numpy.typing import ArrayLike

from karush import _arrays
from karush._expression import (
    Expression,
    Operand,
    broadcast,
    broadcast_to,
    cast,
    fibres,
    gather,
    owner_of,
    relate,
)
from karush._relation import Part, Relation
from karush.errors import ModelError


def between(lower: Operand, x: Operand, upper: Operand) -> Relation:
    """`lower ≤ x ≤ upper`, where the outer sides have no variables."""
    return relate("between", [lower, x, upper])


def second_order_cone(t: Operand, x: Operand, axis: int | None = None) -> Relation:
    """`‖x‖ ≤ t`. With an `axis`, the norms are taken along it, and `t` has an entry for each."""
    return _headed("second_order_cone", [cast(t)], cast(x), axis)


def rotated_cone(a: Operand, b: Operand, x: Operand, axis: int | None = None) -> Relation:
    """`‖x‖² ≤ 2ab` with `a, b ≥ 0`. An `axis` is as for `second_order_cone`."""
    return _headed("rotated_cone", [cast(a), cast(b)], cast(x), axis)


def exponential_cone(x: Operand, y: Operand, z: Operand) -> Relation:
    """`y·exp(x/y) ≤ z` with `y ≥ 0`, entry by entry."""
    parts, shape = broadcast([x, y, z])
    return Relation((3, *shape), [_part("exponential_cone", parts)], owner_of(parts))


def power_cone(x: Operand, y: Operand, z: Operand, alpha: ArrayLike) -> Relation:
    """`x^α·y^(1−α) ≥ |z|` with `x, y ≥ 0`, entry by entry, for `0 < α < 1`."""
    exponents = _arrays.real("alpha", alpha)
    (*parts, _), shape = broadcast([x, y, z, exponents])
    parts = [broadcast_to(part, shape) for part in parts]
    if len(np.unique(exponents)) == 1:
        cones = [_part("power_cone", parts, exponents.flat[0])]
    else:
        flat = [part.flatten("F") for part in parts]
        each = enumerate(np.broadcast_to(exponents, shape).ravel(order="F"))
        cones = [_part("power_cone", [part[k] for part in flat], exponent) for k, exponent in each]
    return Relation((3, *shape), cones, owner_of(parts))


def semidefinite(x: Operand) -> Relation:
    """`X ⪰ 0`: the symmetric part of a square matrix is positive semidefinite.

    This does not make `X` symmetric. A variable with `symmetric=True` is, and is far faster to solve for.
    """
    x = cast(x)
    return Relation(x.shape, [_part("semidefinite", [x])], x._owner)


def _part(kind: str, operands: list[Expression], *numbers: float) -> Part:
    return Part(kind, [operand._native for operand in operands], list(numbers))


def _headed(kind: str, heads: list[Expression], x: Expression, axis: int | None) -> Relation:
    """Cones that hold some scalars and then a vector."""
    columns, shape = fibres(x, axis)
    if any(head.size != 1 and head.shape != shape for head in heads):
        raise ModelError(f"the leading arguments of {kind} must have the shape {shape}")
    flat = [head.flatten("F") for head in heads]
    cones = [
        _part(kind, [*(head[k % head.size] for head in flat), gather(x, column)])
        for k, column in enumerate(columns.T)
    ]
    return Relation((len(heads) + len(columns), *shape), cones, owner_of([*heads, x]))
