"""CVXPY's affine atoms, by the names of their classes."""

import functools
import operator
from typing import Any

import numpy as np
import scipy.sparse as sp

from karush import affine
from karush._expression import Expression, broadcast_to, cast, gather, places_of
from karush.cvxpy._rules import Rule, Untranslatable


def _moved(atom: Any, *args: Expression) -> Expression:
    """An atom that only moves entries is evaluated by CVXPY on their numbers, which shows where each goes."""

    def arrange(places: list[Any]) -> Any:
        return (
            np.asarray(atom.numeric([part.astype(float) for part in places]))
            .astype(np.intp)
            .reshape(atom.shape)
        )

    return (
        gather(args[0], arrange([places_of(args[0].shape)])) if len(args) == 1 else affine.join(args, arrange)
    )


def _index(atom: Any, x: Expression) -> Expression:
    # A loop over the entries must not pay for all of them at each turn.
    if atom.size == 1 and len(atom.key) == x.ndim:
        return x[tuple(axis.start for axis in atom.key)]
    return _moved(atom, x)


def _matmul(_: Any, a: Expression, b: Expression) -> Expression:
    if max(a.ndim, b.ndim) > 2:
        raise Untranslatable("a matrix product in more than two dimensions")
    return a * b if 0 in (a.ndim, b.ndim) else a @ b


def _diagonal_matrix(atom: Any, x: Expression) -> Expression:
    if atom.k == 0:
        return affine.diag(x.flatten())
    return affine.join([0, x], lambda places: np.diag(places[1].ravel(), atom.k))


def _kron(_: Any, a: Expression, b: Expression) -> Expression:
    if a.ndim != 2 or b.ndim != 2:
        raise Untranslatable("the atom `kron` of anything but two matrices")
    left, right = places_of(a.shape), places_of(b.shape)
    return gather(a, np.kron(left, np.ones_like(right))) * gather(b, np.kron(np.ones_like(left), right))


def _convolve(atom: Any, _: Expression, x: Expression) -> Expression:
    if atom.args[0].parameters():
        raise Untranslatable("the atom `convolve` of a parameter")
    taps = np.ravel(atom.args[0].value)
    bands = sp.diags_array(list(taps), offsets=list(-np.arange(len(taps))), shape=(atom.size, x.size))
    return cast(bands) @ x.flatten()


def _trace(_: Any, x: Expression) -> Expression:
    diagonal = np.arange(x.shape[-1])
    return affine.trace(x) if x.ndim == 2 else x[..., diagonal, diagonal].sum(-1)


# A wrap only tells CVXPY something about its argument.
_UNCHANGED = [
    "real",
    "conj",
    *(
        f"{fact}_wrap"
        for fact in ["nonneg", "nonpos", "psd", "nsd", "symmetric", "hermitian", "skew_symmetric"]
    ),
]
_MOVING = ["special_index", "reshape", "upper_tri", "Hstack", "Vstack", "Concatenate"]

AFFINE: dict[str, Rule] = {
    **dict.fromkeys(_UNCHANGED, lambda _, x: x),
    **dict.fromkeys(_MOVING, _moved),
    "AddExpression": lambda _, *terms: functools.reduce(operator.add, terms),
    "NegExpression": lambda _, x: -x,
    "MulExpression": _matmul,
    "multiply": lambda _, a, b: a * b,
    "DivExpression": lambda _, a, b: a / b,
    "Promote": lambda atom, x: broadcast_to(x.reshape(()), atom.shape),
    "broadcast_to": lambda atom, x: broadcast_to(x, atom.shape),
    "index": _index,
    "transpose": lambda atom, x: x.T if atom.axes is None else _moved(atom, x),
    "Sum": lambda atom, x: x.sum(atom.axis),
    "cumsum": lambda atom, x: affine.cumsum(x, atom.axis if x.ndim else None),
    "Trace": _trace,
    "diag_vec": _diagonal_matrix,
    "diag_mat": lambda atom, x: affine.diag(x) if atom.k == 0 else _moved(atom, x),
    "kron": _kron,
    "conv": _convolve,
    "convolve": _convolve,
}
