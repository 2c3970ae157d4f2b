"""The two regressors."""

from numbers import Real
from typing import Any, ClassVar

from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import column_or_1d

from karush._arrays import Array
from karush.svm._base import COST, NU, Machine, Training
from karush.svm._kernel import KernelChoice


class _Regressor(RegressorMixin, Machine):
    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array]:
        return column_or_1d(y, warn=True).astype(float), weights

    def predict(self, X: Any) -> Array:
        """The value of the fitted function at each row."""
        return self._values(X).ravel()


class SVR(_Regressor):
    """ε-support vector regression, in place of `sklearn.svm.SVR`.

    Args:
        kernel: "linear", "poly", "rbf", "sigmoid", "precomputed", or a function of two data sets.
        degree: That of the polynomial kernel.
        gamma: The kernel's γ. "scale" is `1/(n_features·X.var())`, and "auto" is `1/n_features`.
        coef0: The constant in the polynomial and sigmoid kernels.
        tol: The most by which the optimality conditions may be missed, and the largest relative gap.
        C: The price of the loss. The larger it is, the less the model is regularised.
        epsilon: Errors up to this size cost nothing.
        shrinking: Accepted for compatibility. karush chooses its working set by itself.
        cache_size: The size of the cache of kernel values, in MiB.
        verbose: Whether to print the progress of training.
        max_iter: The most steps for each function, or −1 for the default.

    Attributes:
        duality_gap_: The primal objective less the dual. The other attributes are scikit-learn's.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Machine._parameter_constraints,
        "C": COST,
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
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
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def _training(self) -> Training:
        return Training("epsilon_insensitive", self.epsilon, self.C)


class NuSVR(_Regressor):
    """ν-support vector regression, in place of `sklearn.svm.NuSVR`.

    Args:
        nu: At most this share of the rows are errors, and at least this share are support vectors.
        C: The price of the loss. The larger it is, the less the model is regularised.
        kernel: "linear", "poly", "rbf", "sigmoid", "precomputed", or a function of two data sets.
        degree: That of the polynomial kernel.
        gamma: The kernel's γ. "scale" is `1/(n_features·X.var())`, and "auto" is `1/n_features`.
        coef0: The constant in the polynomial and sigmoid kernels.
        shrinking: Accepted for compatibility. karush chooses its working set by itself.
        tol: The most by which the optimality conditions may be missed, and the largest relative gap.
        cache_size: The size of the cache of kernel values, in MiB.
        verbose: Whether to print the progress of training.
        max_iter: The most steps for each function, or −1 for the default.

    Attributes:
        duality_gap_: The primal objective less the dual. The other attributes are scikit-learn's.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {**Machine._parameter_constraints, "C": COST, "nu": NU}

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def _training(self) -> Training:
        return Training("nu_insensitive", self.nu, self.C)
