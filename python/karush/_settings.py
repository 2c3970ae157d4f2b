"""The keywords that every solve takes, and its log."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypedDict, TypeVar

from karush import _native
from karush.errors import ArgumentError

# A run of many cheap steps prints this many of them, and then one line a second.
_FIRST_LINES = 50


class Settings(TypedDict, total=False):
    """The keywords of a solve. `None` stands for the default."""

    tolerance: float | None
    """The largest relative residuals and gap that count as optimal; 1e-8 by default."""
    max_iterations: int | None
    """The most iterations in all. The default depends on the method."""
    time_limit: float | None
    """The seconds after which the run stops, with the best point so far."""
    method: Literal["auto", "interior-point", "admm", "augmented-lagrangian", "dual-ascent"]
    through: Literal["auto", "primal", "dual"]
    """Whether the method works on a model or on its derived dual."""
    threads: int | None
    """The most threads to use."""
    kernel_memory: int | None
    """The size of the cache of kernel values, in bytes."""
    vertex: bool
    """Whether a linear program's solution must be a vertex, where it could be a blend of tied ones."""


_DEFAULT = _native.Settings()


def convert(settings: Mapping[str, Any]) -> _native.Settings:
    """Check the keywords. None is ever ignored."""
    if not settings:
        return _DEFAULT
    for name in settings.keys() - Settings.__optional_keys__:
        known = ", ".join(Settings.__annotations__)
        raise ArgumentError(f"there is no setting {name!r}; the settings are {known}", name=name)
    return _native.Settings(**settings)


class Progress(Protocol):
    """What the log shows of an iterate."""

    @property
    def iterations(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def objective(self) -> float: ...
    @property
    def dual_objective(self) -> float: ...
    @property
    def primal_residual(self) -> float | None: ...
    @property
    def dual_residual(self) -> float | None: ...


Raw = TypeVar("Raw")
Iterate = TypeVar("Iterate", bound=Progress)


def observer(
    wrap: Callable[[Raw], Iterate], verbose: bool, callback: Callable[[Iterate], object] | None
) -> Callable[[Raw], bool] | None:
    """Join the log and the user's callback into a function that tells whether to stop."""
    if not verbose and callback is None:
        return None
    lines, last = 0, 0.0

    def observe(raw: Raw) -> bool:
        nonlocal lines, last
        iterate = wrap(raw)
        if verbose and (lines < _FIRST_LINES or iterate.seconds >= last + 1):
            _log(iterate, with_heading=lines == 0)
            lines, last = lines + 1, iterate.seconds
        try:
            if callback is not None:
                callback(iterate)
        except StopIteration:
            return True
        return False

    return observe


def _log(iterate: Progress, *, with_heading: bool) -> None:
    if with_heading:
        print("iteration        objective   dual objective  primal res.    dual res.  seconds")
    print(
        f"{iterate.iterations:9} {iterate.objective:16.8e} {iterate.dual_objective:16.8e} "
        f"{iterate.primal_residual:12.2e} {iterate.dual_residual:12.2e} {iterate.seconds:8.2f}",
        flush=True,
    )
