"""Stating a problem: its variables, parameters, objective and constraints."""

import math
import operator
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from karush import _arrays, _native
from karush._display import Printable, Printer
from karush._expression import Operand, cast, owner_of
from karush._handles import Constraint, FeatureVector, Parameter, Variable, fitted
from karush._relation import Relation
from karush._symbols import Key, Symbols
from karush._values import Multipliers, MultipliersLike, Point, PointLike
from karush.errors import ModelError
from karush.kernels import Kernel

Sign: TypeAlias = Literal["any", "positive", "nonnegative", "nonpositive", "negative"]


class Model(Printable):
    """The part of `Problem` that builds it."""

    def __init__(self) -> None:
        self._native, self._symbols = _native.Problem(), Symbols()

    def _adopt(self, native: _native.Problem, primal: Symbols | None = None) -> None:
        """Take over a problem that was read or derived."""
        self._native, self._symbols = native, Symbols(primal)
        for name, handle in native.variables():
            shape = _arrays.plain_shape(*handle.expr().shape)
            self._symbols.variables.append(Variable(handle, name, shape, self._symbols.owner))
        self._symbols.constraints += [
            Constraint([handle], name, None) for name, handle in native.constraints()
        ]

    def _editable(self, owner: object = None) -> _native.Problem:
        if owner not in (None, self._symbols.owner, self._symbols.owner.of_parameters):
            raise ModelError("this holds the variables or parameters of another problem")
        return self._native

    def _limits(
        self, lower: "Operand | None", upper: "Operand | None", shape: _arrays.Shape
    ) -> tuple[_native.Expr, _native.Expr]:
        sides = cast(-np.inf if lower is None else lower), cast(np.inf if upper is None else upper)
        self._editable(owner_of(sides))
        return fitted(sides[0], shape), fitted(sides[1], shape)

    def _printer(self) -> Printer:
        return self._native

    def variable(
        self,
        name: str,
        shape: int | Sequence[int] = (),
        *,
        lower: "Operand | None" = None,
        upper: "Operand | None" = None,
        symmetric: bool = False,
    ) -> Variable:
        """Add a variable, which is a scalar unless it is given a shape. It is free unless it has bounds."""
        shape = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
        if min(shape, default=0) < 0 or (symmetric and (len(shape) != 2 or shape[0] != shape[1])):
            raise ModelError(f"a {'symmetric ' if symmetric else ''}variable cannot have the shape {shape}")
        rows, columns = shape if len(shape) == 2 else (math.prod(shape), 1)
        bounds = None if lower is None and upper is None else self._limits(lower, upper, shape)
        # Only adding the variable shows whether its bounds are symmetric, so a copy takes that risk.
        native = self._editable().copy() if symmetric and bounds else self._editable()
        handle = native.add_variable(name, rows, columns, symmetric)
        if bounds:
            native.set_bounds(handle, *bounds)
        variable = Variable(handle, name, shape, self._symbols.owner)
        self._native = native
        self._symbols.variables.append(variable)
        return variable

    def feature_vector(self, name: str, kernel: Kernel) -> FeatureVector:
        """Add a variable in the feature space of one of `karush.kernels`."""
        if not isinstance(kernel, Kernel):
            raise TypeError(f"kernel must be one of karush.kernels, not {kernel!r}")
        handle = self._editable().add_feature_vector(name, kernel._convert())
        vector = FeatureVector(handle, name, self._symbols.owner)
        self._symbols.variables.append(vector)
        return vector

    def parameter(self, name: str, value: Operand, sign: Sign = "any") -> Parameter:
        """Add a parameter with its first value, which also gives its shape. Every value must have `sign`."""
        first = cast(value)
        handle = self._editable().add_parameter(name, first._native, sign)
        parameter = Parameter(handle, name, first.shape, self._symbols.owner.of_parameters)
        self._symbols.parameters.append(parameter)
        return parameter

    def set_parameter(self, parameter: Key, value: Operand) -> None:
        """Give a parameter a new value. Results and duals that exist already keep the old one."""
        parameter = self._symbols.parameter(parameter)
        self._native.set_parameter(parameter._handle, fitted(value, parameter.shape))

    def set_bounds(
        self, variable: Key, lower: "Operand | None" = None, upper: "Operand | None" = None
    ) -> Constraint:
        """Keep a variable within bounds, in place of any earlier ones. They may hold parameters."""
        variable = self._symbols.variable(variable)
        if not isinstance(variable, Variable):
            raise ModelError("a feature vector cannot have bounds")
        bounds = self._limits(lower, upper, variable.shape)
        self._editable(variable._owner).set_bounds(variable._handle, *bounds)
        return variable.bounds

    def minimize(self, objective: Operand) -> None:
        """Set the objective, a scalar, to be minimised."""
        objective = cast(objective)
        self._editable(objective._owner).set_objective(objective._native, False)

    def maximize(self, objective: Operand) -> None:
        """Set the objective, a scalar, to be maximised. The multipliers are those of minimising `−f`."""
        objective = cast(objective)
        self._editable(objective._owner).set_objective(objective._native, True)

    def constrain(self, name: str, relation: Relation) -> Constraint:
        """Add a constraint. Its multiplier has the same name in the Lagrangian and in the dual."""
        if not isinstance(relation, Relation):
            raise TypeError(
                f"the constraint {name!r} must compare expressions or be a cone, not {relation!r}"
            )
        native, parts = self._editable(relation._owner), relation._parts
        if len(parts) == 1:
            handles = [native.constrain(name, *parts[0])]
        else:
            # A copy takes them, so that a fault in one leaves none behind.
            native = native.copy()
            handles = [native.constrain(f"{name}[{k}]", *part) for k, part in enumerate(parts)]
            self._native = native
        constraint = Constraint(handles, name, relation.shape)
        self._symbols.constraints.append(constraint)
        return constraint

    @property
    def sense(self) -> Literal["minimize", "maximize"]:
        """Whether the objective is minimised or maximised."""
        return "maximize" if self._native.maximizes() else "minimize"

    @property
    def variables(self) -> list[Variable | FeatureVector]:
        """The variables, in order."""
        return list(self._symbols.variables)

    @property
    def parameters(self) -> list[Parameter]:
        """The parameters, in order."""
        return list(self._symbols.parameters)

    @property
    def constraints(self) -> list[Constraint]:
        """The constraints, in order. Bounds are not among them."""
        return list(self._symbols.constraints)

    @property
    def variable_names(self) -> list[str]:
        """The name of every scalar variable, such as `x[2]`, or as its file has it."""
        return self._native.variable_names()

    @property
    def constraint_names(self) -> list[str]:
        """The name of every scalar constraint."""
        return self._native.constraint_names()

    def find_variable(self, key: Key) -> Variable | FeatureVector:
        """The variable of this name, or the one that a CVXPY variable became."""
        return self._symbols.variable(key)

    def find_constraint(self, key: Key) -> Constraint:
        """The constraint of this name, or the one that a CVXPY constraint became."""
        return self._symbols.constraint(key)

    def point(self, values: PointLike | None = None) -> Point:
        """The point at which these variables have these values, and all others are zero."""
        if isinstance(values, Point):
            return values
        return Point(self._native.origin(), self._symbols).replace(values or {})

    def multipliers(self, values: MultipliersLike | None = None) -> Multipliers:
        """The multipliers that have these values for these constraints, and are otherwise zero."""
        if isinstance(values, Multipliers):
            return values
        return Multipliers(self._native.zero_multipliers(), self._symbols).replace(values or {})
