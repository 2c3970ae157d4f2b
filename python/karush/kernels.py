"""Kernels for `Problem.feature_vector`."""

from dataclasses import dataclass
from typing import TypeAlias

from karush import _native

__all__ = ["Kernel", "Linear", "Polynomial", "Rbf", "Sigmoid"]


@dataclass(frozen=True)
class Linear:
    """`k(u, v) = uᵀv`."""

    def _convert(self) -> _native.Kernel:
        return _native.Kernel("linear")


@dataclass(frozen=True)
class Polynomial:
    """`k(u, v) = (γ·uᵀv + offset)^degree`. With a negative offset it is tested on the data."""

    degree: int
    gamma: float = 1.0
    offset: float = 1.0

    def _convert(self) -> _native.Kernel:
        return _native.Kernel("poly", degree=self.degree, gamma=self.gamma, offset=self.offset)


@dataclass(frozen=True)
class Rbf:
    """The Gaussian kernel `k(u, v) = exp(−γ‖u − v‖²)`."""

    gamma: float

    def _convert(self) -> _native.Kernel:
        return _native.Kernel("rbf", gamma=self.gamma)


@dataclass(frozen=True)
class Sigmoid:
    """`tanh(γ·uᵀv + offset)`. It is seldom positive semidefinite, so it is tested on the data."""

    gamma: float
    offset: float = 0.0

    def _convert(self) -> _native.Kernel:
        return _native.Kernel("sigmoid", gamma=self.gamma, offset=self.offset)


Kernel: TypeAlias = Linear | Polynomial | Rbf | Sigmoid
