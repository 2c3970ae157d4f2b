"""The functions whose curvature karush knows. They combine by the rules of disciplined convex programming.

An atom's domain becomes a constraint of the problem. An atom with an `axis` acts on all the entries, unless
it is given axes to act along.
"""

import functools
import operator

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from karush import _arrays
from karush._expression import Axis, Expression, Operand, apply, cast, entrywise, reduce
from karush.errors import ModelError


def abs(x: Operand) -> Expression:
    """`|x|`, entry by entry. Convex."""
    return entrywise("abs", [x])


def square(x: Operand) -> Expression:
    """`x²`, entry by entry. Convex."""
    return entrywise("square", [x])


def power(x: Operand, p: float) -> Expression:
    """`xᵖ`, entry by entry.

    For `p > 1` this is `|x|ᵖ`, which is convex everywhere. For `0 < p < 1` it is concave on `x ≥ 0`, and
    for `p < 0` it is convex on `x > 0`.
    """
    return entrywise("power", [x], p)


def sqrt(x: Operand) -> Expression:
    """`√x` for `x ≥ 0`, entry by entry. Concave and increasing."""
    return entrywise("sqrt", [x])


def inv_pos(x: Operand) -> Expression:
    """`1/x` for `x > 0`, entry by entry. Convex and decreasing."""
    return entrywise("inv_pos", [x])


def pos(x: Operand) -> Expression:
    """`max(x, 0)`, entry by entry. Convex and increasing."""
    return entrywise("pos", [x])


def hinge(x: Operand) -> Expression:
    """`max(1 − x, 0)`, entry by entry. Convex and decreasing."""
    return entrywise("hinge", [x])


def huber(x: Operand, threshold: float = 1.0) -> Expression:
    """`x²` up to `|x| = threshold` and `threshold·(2|x| − threshold)` beyond, entry by entry. Convex."""
    return entrywise("huber", [x], threshold)


def maximum(first: Operand, *others: Operand) -> Expression:
    """The largest of the operands, entry by entry. Convex and increasing."""
    return functools.reduce(lambda a, b: entrywise("maximum", [a, b]), others, cast(first))


def minimum(first: Operand, *others: Operand) -> Expression:
    """The least of the operands, entry by entry. Concave and increasing."""
    return functools.reduce(lambda a, b: entrywise("minimum", [a, b]), others, cast(first))


def exp(x: Operand) -> Expression:
    """`eˣ`, entry by entry. Convex and increasing."""
    return entrywise("exp", [x])


def log(x: Operand) -> Expression:
    """The natural logarithm for `x > 0`, entry by entry. Concave and increasing."""
    return entrywise("log", [x])


def logistic(x: Operand) -> Expression:
    """`log(1 + eˣ)`, entry by entry. Convex and increasing."""
    return entrywise("logistic", [x])


def entropy(x: Operand) -> Expression:
    """`−x·log x` for `x ≥ 0`, entry by entry. Concave."""
    return entrywise("entropy", [x])


def rel_entropy(x: Operand, y: Operand) -> Expression:
    """`x·log(x/y)` for `x ≥ 0` and `y > 0`, entry by entry. Convex, and decreasing in `y`."""
    return entrywise("rel_entropy", [x, y])


def kl_div(x: Operand, y: Operand) -> Expression:
    """`x·log(x/y) − x + y`, entry by entry. Convex."""
    return entrywise("kl_div", [x, y])


def norm(x: Operand, p: float = 2, axis: Axis = None, *, keepdims: bool = False) -> Expression:
    """`(Σ |xᵢ|ᵖ)^(1/p)` for `1 ≤ p ≤ ∞`. Convex. For a matrix this is a norm of its entries."""
    return reduce("norm_p", x, axis, keepdims, p)


def sum_squares(x: Operand, axis: Axis = None, *, keepdims: bool = False) -> Expression:
    """`Σ xᵢ²`. Convex."""
    return square(x).sum(axis, keepdims=keepdims)


def quad_form(x: Operand, Q: Operand) -> Expression:
    """`xᵀQx`, for a matrix `Q` without variables. Convex if `Q ⪰ 0`, and concave if `Q ⪯ 0`."""
    return apply("quad_form", [cast(x), cast(Q)], ())


def quad_over_lin(x: Operand, y: Operand) -> Expression:
    """`‖x‖²/y` for a scalar `y > 0`. Convex, and decreasing in `y`."""
    return apply("quad_over_lin", [cast(x), cast(y)], ())


def matrix_fraction(x: Operand, P: Operand) -> Expression:
    """`xᵀP⁻¹x`, or its trace for a matrix `x`, where the symmetric part of `P` is definite. Convex."""
    return apply("matrix_fraction", [cast(x), cast(P)], ())


def max(x: Operand, axis: Axis = None, *, keepdims: bool = False) -> Expression:
    """The largest entry. Convex and increasing."""
    return reduce("max", x, axis, keepdims)


def min(x: Operand, axis: Axis = None, *, keepdims: bool = False) -> Expression:
    """The least entry. Concave and increasing."""
    return reduce("min", x, axis, keepdims)


def sum_largest(x: Operand, count: int, axis: Axis = None, *, keepdims: bool = False) -> Expression:
    """The sum of the `count` largest entries. Convex and increasing."""
    return reduce("sum_largest", x, axis, keepdims, operator.index(count))


def log_sum_exp(x: Operand, axis: Axis = None, *, keepdims: bool = False) -> Expression:
    """`log Σ exp(xᵢ)`. Convex and increasing."""
    return reduce("log_sum_exp", x, axis, keepdims)


def geo_mean(
    x: Operand, weights: ArrayLike | None = None, axis: Axis = None, *, keepdims: bool = False
) -> Expression:
    """`Π xᵢ^(wᵢ/Σw)` for `x ≥ 0` and positive weights, which are equal by default. Concave and increasing.

    As for `numpy.average`, the weights have the shape of `x` along the axes.
    """
    if weights is None:
        return reduce("geo_mean", x, axis, keepdims)
    x, numbers = cast(x), _arrays.real("weights", weights)
    shape = x.shape if axis is None else tuple(x.shape[k] for k in normalize_axis_tuple(axis, x.ndim))
    if numbers.squeeze().shape != tuple(length for length in shape if length != 1):
        raise ModelError(f"the weights of geo_mean must have the shape {shape}, not {numbers.shape}")
    return reduce("weighted_geo_mean", x, axis, keepdims, *numbers.ravel(order="F"))


def lambda_max(x: Operand) -> Expression:
    """The largest eigenvalue of the symmetric part of a square matrix. Convex."""
    return apply("lambda_max", [cast(x)], ())


def lambda_min(x: Operand) -> Expression:
    """The least eigenvalue of the symmetric part of a square matrix. Concave."""
    return apply("lambda_min", [cast(x)], ())


def log_det(x: Operand) -> Expression:
    """The logarithm of the determinant of the symmetric part of a matrix, where that is definite. Concave."""
    return apply("log_det", [cast(x)], ())


def spectral_norm(x: Operand) -> Expression:
    """The largest singular value of a matrix. Convex."""
    return apply("spectral_norm", [_matrix(x)], ())


def nuclear_norm(x: Operand) -> Expression:
    """The sum of the singular values of a matrix. Convex."""
    return apply("nuclear_norm", [_matrix(x)], ())


def _matrix(operand: Operand) -> Expression:
    x = cast(operand)
    if x.ndim > 2:
        raise ModelError(f"only a matrix has singular values, not the shape {x.shape}")
    return x
