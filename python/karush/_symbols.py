"""Finds a problem's handles by their names, or by the CVXPY objects that they were translated from."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from karush._expression import Expression, Owner
from karush._handles import Constraint, FeatureVector, Parameter, Variable
from karush.errors import ModelError

Key: TypeAlias = Any
"""A handle, its name, or what `from_cvxpy` made it from."""

Handle = TypeVar("Handle", Constraint, Parameter, Variable | FeatureVector)


class Symbols:
    """The handles of one problem."""

    def __init__(self, primal: Symbols | None = None) -> None:
        self.owner: Owner = Owner(None if primal is None else primal.owner)
        self.variables: list[Variable | FeatureVector] = []
        self.parameters: list[Parameter] = [] if primal is None else list(primal.parameters)
        self.constraints: list[Constraint] = []
        # By identity, since `==` builds a constraint. Keeping the original keeps its identity from reuse.
        self._translations: dict[int, tuple[object, Expression | Constraint]] = {}

    def copy(self) -> Symbols:
        other = copy.copy(self)
        vars(other).update({name: copy.copy(own) for name, own in vars(self).items() if name != "owner"})
        return other

    def record(self, original: object, translation: Expression | Constraint) -> None:
        self._translations[id(original)] = original, translation

    def translation(self, key: Key) -> Any:
        """What `key` was translated to, or else `key` itself."""
        return self._translations.get(id(key), (None, key))[1]

    def variable(self, key: Key) -> Variable | FeatureVector:
        return self._find("variable", Variable | FeatureVector, self.variables, key)

    def parameter(self, key: Key) -> Parameter:
        return self._find("parameter", Parameter, self.parameters, key)

    def constraint(self, key: Key) -> Constraint:
        return self._find("constraint", Constraint, self.constraints, key)

    def _find(self, word: str, kind: Any, handles: Sequence[Handle], key: Key) -> Handle:
        if isinstance(key, str):
            named = [handle for handle in handles if handle.name == key]
            if len(named) != 1:
                raise ModelError(f"the problem has {len(named) or 'no'} {word}s named {key!r}")
            return named[0]
        if not isinstance(self.translation(key), kind):
            raise ModelError(f"{key!r} is not a {word} of this problem")
        found: Handle = self.translation(key)
        return found
