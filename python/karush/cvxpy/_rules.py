"""What the rules of a translation share."""

from collections.abc import Callable
from typing import TypeAlias

from karush._expression import Expression
from karush.errors import UnsupportedError

Rule: TypeAlias = Callable[..., Expression]
"""Takes a CVXPY atom and its translated arguments."""


class Untranslatable(Exception):
    """Names what a rule cannot translate. The translation adds where that stands."""


def refusal(what: str, place: str) -> UnsupportedError:
    """The error that the user sees."""
    advice = "state it in other terms, or solve the model with karush.cvxpy.Solver"
    return UnsupportedError(f"{what}, in {place}, has no translation; {advice}", what=what)
