"""The exceptions for input that cannot be used.

An infeasible or unbounded problem is an answer, and raises nothing. Each class also derives from the
built-in exception that NumPy would raise. A file that cannot be opened raises the usual `OSError`.
"""

from pathlib import Path


class KarushError(Exception):
    """The base of all these exceptions. Keywords become attributes."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        vars(self).update(details)


class ArgumentError(KarushError, ValueError):
    """A setting or an array that is out of range, of the wrong shape, or not made of real numbers."""

    name: str | None = None
    """The argument, or the entry of it, that is at fault."""


class ModelError(KarushError, ValueError):
    """A mistake in an expression or a constraint. It is raised by the line that makes it."""


class NotConvexError(KarushError, ValueError):
    """A problem or a kernel that is not convex, or that the rules of DCP cannot show to be."""

    part: str | None = None
    """The objective or the constraint that breaks a rule."""
    expression: str | None = None
    """The subexpression at fault."""
    rule: str | None = None
    """The rule that it breaks."""
    direction: list[float] | None = None
    """For a kernel, a vector `v` with `vᵀKv < 0`."""


class UnsupportedError(KarushError, NotImplementedError):
    """Something that karush does not do. It is never approximated instead."""

    what: str | None = None
    """What was asked for."""


class NotOptimalError(KarushError, RuntimeError):
    """A solution was demanded of a run that ended without one."""

    status: str | None = None
    """How the run ended."""


class ParseError(KarushError, ValueError):
    """A file or a stored model that does not follow its format."""

    path: Path | None = None
    line: int | None = None
    """Counted from 1, unless the fault is the whole file's."""
    cause: str | None = None


class OutOfMemoryError(KarushError, MemoryError):
    """A job that would not fit in memory. Nothing of that size was allocated."""

    needed: int | None = None
    """An estimate, in bytes."""
    available: int | None = None


class InternalError(KarushError, RuntimeError):
    """A bug in karush."""
