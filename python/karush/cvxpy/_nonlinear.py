"""CVXPY's nonlinear atoms, by the names of their classes. Each keeps the domain that it has in CVXPY."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.wraps import nonneg_wrap, nonpos_wrap

from karush import affine, atoms
from karush._expression import Expression, cast, fibres, gather
from karush._relation import Relation
from karush.cvxpy._rules import Rule, Untranslatable


def domain(atom: Any, *args: Expression) -> Iterator[Relation]:
    """The constraints that CVXPY's atom implies, and karush's does not."""
    name = type(atom).__name__
    if name in ("Power", "PowerApprox") and _is_one_sided(atom) and atom.args[0].is_affine():
        yield args[0] >= 0
    if name in ("lambda_max", "MatrixFrac") and args[-1].ndim == 2 and not atom.args[-1].is_symmetric():
        above = np.triu_indices(args[-1].shape[0], 1)
        yield args[-1][above] == args[-1].T[above]


def _number(atom: Any, setting: Any) -> float:
    if setting.parameters():
        raise Untranslatable(f"a parameter as the setting of the atom `{type(atom).__name__}`")
    return float(setting.value)


def _is_one_sided(atom: Any) -> bool:
    """Whether CVXPY's power is of `x ≥ 0` where karush's is of `|x|`."""
    p = _number(atom, atom.p)
    is_even = math.log2(max(p, 1)).is_integer() if type(atom).__name__ == "PowerApprox" else p % 2 == 0
    return p > 1 and not is_even


def _signed(atom: Any, x: Expression) -> Expression:
    """The argument of an atom that falls and then rises, with the sign that CVXPY knows it to have.

    CVXPY also reads signs from the attributes of variables. Where the problem is feasible, `pos` changes
    nothing, and it shows karush the same sign.
    """
    arg = atom.args[0]
    if arg.is_affine() or not (
        isinstance(arg, AffAtom) or type(arg).__name__ in ("maximum", "minimum", "max", "min")
    ):
        return x
    is_declared = any(leaf.is_nonneg() or leaf.is_nonpos() for leaf in arg.variables())
    if not (is_declared or {nonneg_wrap, nonpos_wrap} & set(arg.atoms())):
        return x
    return atoms.pos(x) if arg.is_nonneg() else -atoms.pos(-x) if arg.is_nonpos() else x


def _power(atom: Any, x: Expression) -> Expression:
    p = _number(atom, atom.p)
    if p in (0, 1):
        return x if p else cast(np.ones(atom.shape))
    if _is_one_sided(atom):
        return atoms.power(x if atom.args[0].is_affine() else atoms.pos(x), p)
    return atoms.power(_signed(atom, x) if p > 1 else x, p)


def _norm(atom: Any, x: Expression, p: float) -> Expression:
    if p < 1:
        raise Untranslatable(f"the atom `pnorm` with p = {p:g}")
    return atoms.norm(_signed(atom, x), p, atom.axis)


def _quad_over_lin(atom: Any, x: Expression, y: Expression) -> Expression:
    x = _signed(atom, x)
    # This is how CVXPY writes `sum_squares`.
    if atom.args[1].is_constant() and np.all(atom.args[1].value > 0):
        return atoms.sum_squares(x, atom.axis) / y.reshape(())
    return affine.hstack(atoms.quad_over_lin(gather(x, column), y) for column in fibres(x, atom.axis)[0].T)


def _sum_largest(atom: Any, x: Expression) -> Expression:
    """A fraction of the next entry makes a weighted mean of two sums."""
    whole, fraction = divmod(min(atom.k, x.size // atom.size), 1)
    shares = [(1 - fraction, int(whole)), (fraction, int(whole) + 1)]
    return sum((share * atoms.sum_largest(x, k, atom.axis) for share, k in shares if share and k), cast(0))


def _geo_mean(atom: Any, x: Expression) -> Expression:
    # CVXPY has dropped the entries that have no weight.
    kept = gather(x, fibres(x, atom.axis)[0][atom._keep])
    weights = None if len(set(atom.p)) == 1 else np.array(atom.p, dtype=float)
    return atoms.geo_mean(kept, weights, None if atom.axis is None else 0)


def _of_matrix(function: Rule) -> Rule:
    def rule(atom: Any, x: Expression) -> Expression:
        if x.ndim > 2:
            raise Untranslatable(f"the atom `{type(atom).__name__}` of a batch of matrices")
        return function(x)

    return rule


NONLINEAR: dict[str, Rule] = {
    "abs": lambda atom, x: atoms.abs(_signed(atom, x)),
    "entr": lambda _, x: atoms.entropy(x),
    "exp": lambda _, x: atoms.exp(x),
    "log": lambda _, x: atoms.log(x),
    "log1p": lambda _, x: atoms.log(1 + x),
    "logistic": lambda _, x: atoms.logistic(x),
    "kl_div": lambda _, x, y: atoms.kl_div(x, y),
    "rel_entr": lambda _, x, y: atoms.rel_entropy(x, y),
    "maximum": lambda _, *args: atoms.maximum(*args),
    "minimum": lambda _, *args: atoms.minimum(*args),
    "HuberAtom": lambda atom, x: atoms.huber(_signed(atom, x), _number(atom, atom.M)),
    **dict.fromkeys(["Power", "PowerApprox"], _power),
    **dict.fromkeys(["Pnorm", "PnormApprox"], lambda atom, x: _norm(atom, x, float(atom.original_p))),
    **dict.fromkeys(["GeoMean", "GeoMeanApprox"], _geo_mean),
    "norm1": lambda atom, x: _norm(atom, x, 1),
    "norm_inf": lambda atom, x: _norm(atom, x, np.inf),
    "max": lambda atom, x: atoms.max(x, atom.axis),
    "min": lambda atom, x: atoms.min(x, atom.axis),
    "log_sum_exp": lambda atom, x: atoms.log_sum_exp(x, atom.axis),
    "sum_largest": _sum_largest,
    "quad_over_lin": _quad_over_lin,
    "QuadForm": lambda _, x, matrix: atoms.quad_form(x.flatten("F"), matrix),
    "MatrixFrac": lambda _, x, matrix: atoms.matrix_fraction(x, matrix),
    "tr_inv": _of_matrix(lambda x: atoms.matrix_fraction(np.eye(x.shape[0]), x)),
    "lambda_max": _of_matrix(atoms.lambda_max),
    "log_det": _of_matrix(atoms.log_det),
    "sigma_max": _of_matrix(atoms.spectral_norm),
    "normNuc": _of_matrix(atoms.nuclear_norm),
}
