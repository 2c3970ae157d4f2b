"""The machine that learns where ordinary points lie."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from karush._arrays import Array, Indices
from karush.svm._base import NU, Machine, Training
from karush.svm._kernel import KernelChoice


class OneClassSVM(OutlierMixin, Machine):
    """Novelty detection, in place of `sklearn.svm.OneClassSVM`.

    Args:
        kernel: "linear", "poly", "rbf", "sigmoid", "precomputed", or a function of two data sets.
        degree: That of the polynomial kernel.
        gamma: The kernel's γ. "scale" is `1/(n_features·X.var())`, and "auto" is `1/n_features`.
        coef0: The constant in the polynomial and sigmoid kernels.
        tol: The most by which the optimality conditions may be missed, and the largest relative gap.
        nu: At most this share of the rows are errors, and at least this share are support vectors.
        shrinking: Accepted for compatibility. karush chooses its working set by itself.
        cache_size: The size of the cache of kernel values, in MiB.
        verbose: Whether to print the progress of training.
        max_iter: The most steps for each function, or −1 for the default.

    Attributes:
        duality_gap_: The primal objective less the dual. The other attributes are scikit-learn's.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {**Machine._parameter_constraints, "nu": NU}

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def _training(self) -> Training:
        return Training("one_class", self.nu)

    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array]:
        return np.ones(len(weights)), weights

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn where the rows of `X` lie. As for any outlier detector, `y` is not read."""
        super().fit(X, None, sample_weight)
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Array:
        """A value for each row, which is positive if the row is ordinary."""
        return self._values(X).ravel()

    def score_samples(self, X: Any) -> Array:
        """The decision values without their offset."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Indices:
        """1 for each ordinary row, and −1 for each novel one."""
        points = self._points(X)
        return self._machine.predict(points).astype(np.intp)
