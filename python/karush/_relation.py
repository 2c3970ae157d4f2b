"""A constraint that has not yet joined a problem."""

from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from karush import _native
from karush._arrays import Shape


class Part(NamedTuple):
    """One relation of the extension module."""

    kind: str
    operands: list[_native.Expr]
    numbers: list[float]


@dataclass(frozen=True, eq=False, repr=False)
class Relation:
    """What `<=`, `>=`, `==`, `between` and the cones give. It takes effect in `Problem.constrain`."""

    shape: Shape
    """That of its multiplier."""
    _parts: list[Part]
    """Several cones share the multiplier's entries equally, down its columns."""
    _owner: object

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a relation is neither true nor false; for l <= x <= u, write karush.between(l, x, u)"
        )

    def __repr__(self) -> str:
        return f"<karush.Relation of shape {self.shape}>"
