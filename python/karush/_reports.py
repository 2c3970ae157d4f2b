"""Answers to questions about a problem. Each prints as a summary for people."""

from dataclasses import dataclass, field

from karush._values import Point


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class _Report:
    text: str = field(repr=False)

    def __repr__(self) -> str:
        return self.text.rstrip()


@dataclass(frozen=True, repr=False, eq=False)
class Certificate(_Report):
    """Bounds on the optimal value that hold in exact arithmetic."""

    lower: float
    """The optimal value is at least this. It is −∞ if nothing was proved."""
    upper: float
    """The optimal value is at most this. It is +∞ if nothing was proved."""
    gap: float
    """The distance between the bounds, rounded up."""
    why_no_lower: str | None
    why_no_upper: str | None
    proves_infeasible: bool
    proves_unbounded: bool


@dataclass(frozen=True, repr=False, eq=False)
class GapReport(_Report):
    """How far a point and some multipliers are from optimal.

    Each list names the constraints or variables that miss one of the KKT conditions, and says by how much,
    worst first.
    """

    objective: float
    dual_objective: float
    """The bound that the multipliers give, in the problem's own sense."""
    gap: float
    largest_miss: float
    primal_feasibility: list[tuple[str, float]]
    dual_feasibility: list[tuple[str, float]]
    stationarity: list[tuple[str, float]]
    complementarity: list[tuple[str, float]]
    forgiven: list[tuple[str, float]]
    """The reduced costs that the dual function took for zero, and was charged for."""


@dataclass(frozen=True, repr=False, eq=False)
class Slater(_Report):
    """The search for a strictly feasible point. It is true if one was found."""

    holds: bool | None
    """`None` if the search ended without an answer."""
    point: Point | None
    margin: float | None
    """The least slack at the point, up to 1."""

    def __bool__(self) -> bool:
        return bool(self.holds)


@dataclass(frozen=True)
class Member:
    """One side of one entry of a constraint or of a variable's bounds, or one cone."""

    name: str
    is_bound: bool
    relation: str
    """`<=`, `>=`, `==` or `cone`."""
    limit: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Conflict(_Report):
    """Constraints and bounds that cannot hold together."""

    members: list[Member]
    weights: list[float]
    """The multipliers that add the members up to a contradiction."""
    shortfall: float | None
    """The size of that contradiction, if it was found."""
    is_irreducible: bool
    """Whether the rest were shown to be feasible without each member."""


@dataclass(frozen=True, repr=False, eq=False)
class Remedy(_Report):
    """Changes of limits that make a problem feasible."""

    members: list[Member]
    distances: list[float]
    """How far each member must give way."""
    point: Point
    """A point that meets the changed limits."""
    is_least: bool
    """Whether their total was shown to be the least."""
