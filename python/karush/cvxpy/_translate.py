"""Translates a CVXPY model into a `karush.Problem`, with its atoms and its names."""

from __future__ import annotations

import math
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.atom import Atom
from cvxpy.constraints import PSD, RSOC, SOC, Equality, ExpCone, Inequality, NonNeg, NonPos, PowCone3D, Zero

from karush import _arrays, cones
from karush._expression import Expression, constant
from karush._problem import Problem
from karush._relation import Relation
from karush.cvxpy import _leaves
from karush.cvxpy._affine import AFFINE
from karush.cvxpy._nonlinear import NONLINEAR, domain
from karush.cvxpy._rules import Rule, Untranslatable, refusal


def from_cvxpy(problem: cp.Problem) -> Problem:
    """Translate a CVXPY model, atom for atom and name for name.

    The result has the model's Lagrangian, dual, proofs and conflicts, and the model is left as it was.
    CVXPY's variables, parameters, constraints and subexpressions serve as keys of the result, as in
    `outcome.value(x)` and `outcome.multiplier(constraint)`. Parameters take their present values.

    A constraint is named by its label. One without a label is `λk` or, if it is an equality, `μk`, where `k`
    is its place in `problem.constraints`.

    Raises:
        UnsupportedError: Names an atom, a constraint or an attribute that karush lacks.
    """
    if not isinstance(problem, cp.Problem):
        raise TypeError(f"from_cvxpy takes a cvxpy.Problem, not {type(problem).__name__}")
    return _Translation().of_problem(problem)


class _Translation:
    def __init__(self) -> None:
        self._problem = Problem()
        self._symbols = self._problem._symbols
        self._place = "the objective"
        self._domains = 0

    def of_problem(self, problem: cp.Problem) -> Problem:
        # Parameters come first, since bounds may hold them.
        for parameter in problem.parameters():
            self._place = f"the parameter `{parameter.name()}`"
            self._expression(parameter)
        for variable in problem.variables():
            self._place = f"the variable `{variable.name()}`"
            self._expression(variable)
        self._place = "the objective"
        optimize = (
            self._problem.maximize if isinstance(problem.objective, cp.Maximize) else self._problem.minimize
        )
        optimize(self._expression(problem.objective.expr))
        for k, constraint in enumerate(problem.constraints):
            # Two copies of one constraint would share its multiplier.
            if not self._is_known(constraint):
                name = constraint.label or f"{'μ' if isinstance(constraint, Equality | Zero) else 'λ'}{k}"
                self._place = f"the constraint `{name}`"
                self._symbols.record(constraint, self._problem.constrain(name, self._relation(constraint)))
        return self._problem

    def _relation(self, constraint: Any) -> Relation:
        args = [self._expression(arg) for arg in constraint.args]
        match constraint:
            case Inequality():
                return args[0] <= args[1]
            case Equality():
                return args[0] == args[1]
            case Zero():
                return args[0] == 0
            case NonPos():
                return args[0] <= 0
            case NonNeg():
                return args[0] >= 0
            case PSD() if args[0].ndim == 2:
                return cones.semidefinite(args[0])
            case SOC():
                return cones.second_order_cone(
                    args[0], args[1], constraint.axis if args[1].ndim > 1 else None
                )
            case RSOC():
                return cones.rotated_cone(
                    args[0], args[1], args[2], constraint.axis if args[2].ndim > 1 else None
                )
            case ExpCone():
                return cones.exponential_cone(*args)
            case PowCone3D() if not constraint.alpha.parameters():
                alpha = np.reshape(constraint.alpha.value, args[0].shape)
                return cones.power_cone(args[0], args[1], args[2], alpha)
        raise refusal(
            f"the constraint type `{type(constraint).__name__}` of shape {constraint.shape}", self._place
        )

    def _expression(self, root: Any) -> Expression:
        """Translate each node once, after its operands."""
        waiting = [root]
        try:
            while waiting:
                node = waiting[-1]
                if self._is_known(node):
                    waiting.pop()
                elif isinstance(node, cp.Variable | cp.Parameter | cp.Constant) or _is_plain_data(node):
                    self._symbols.record(node, self._leaf(node))
                else:
                    rule = _rule(node)
                    if new := [arg for arg in node.args if not self._is_known(arg)]:
                        waiting += reversed(new)
                    else:
                        self._symbols.record(node, self._atom(node, rule))
        except Untranslatable as error:
            raise refusal(str(error), self._place) from None
        translated: Expression = self._symbols.translation(root)
        return translated

    def _is_known(self, original: object) -> bool:
        return self._symbols.translation(original) is not original

    def _leaf(self, node: Any) -> Expression:
        if node.is_complex():
            raise Untranslatable("a complex expression")
        if isinstance(node, cp.Variable):
            return _leaves.variable(self._problem, node, self._expression)
        if isinstance(node, cp.Parameter):
            return _leaves.parameter(self._problem, node)
        return constant(getattr(node, "_name", None), _value(node))

    def _atom(self, node: Any, rule: Rule) -> Expression:
        args = [self._symbols.translation(arg) for arg in node.args]
        for relation in domain(node, *args):
            self._domains += 1
            self._problem.constrain(f"domain{self._domains}", relation)
        result = rule(node, *args)
        return result if result.shape == node.shape else result.reshape(node.shape, order="F")


def _rule(atom: Any) -> Rule:
    """Goes by the exact class, since a subclass such as `log1p` is another function."""
    name = type(atom).__name__
    rule = AFFINE.get(name) or NONLINEAR.get(name)
    if rule is None or not type(atom).__module__.startswith("cvxpy."):
        raise Untranslatable(f"the atom `{name}`")
    return rule


def _value(node: Any) -> Any:
    """The numbers of plain data, in the shape that CVXPY declares.

    `node.value` may lack an axis, as that of `upper_tri` does, and would then broadcast to another problem.
    """
    if isinstance(node, Atom) and node.size:
        args = [_value(arg) for arg in node.args]
        value = node.numeric(args)
        # `pnorm` takes a sparse matrix for one entry, and returns it.
        if math.prod(np.shape(value)) != node.size:
            value = node.numeric([_arrays.real("a constant", arg) for arg in args])
    else:
        value = node.value
    value = sp.csc_array(value) if isinstance(value, sp.spmatrix) else value
    return value if np.shape(value) == node.shape else _arrays.real("a constant", value).reshape(node.shape)


def _is_plain_data(node: Any) -> bool:
    """Whether it is only numbers without a name, so that CVXPY can evaluate it, whatever its atoms."""
    return not (node.variables() or node.parameters() or any(leaf._name for leaf in node.constants()))
