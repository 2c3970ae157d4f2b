"""scikit-learn's kernel parameters, and how data reach the kernel."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import (
    _num_samples,
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from karush import _arrays, _native
from karush._arrays import Array
from karush.errors import ArgumentError

KernelChoice = str | Callable[[Any, Any], Any]

_FEATURES = {"dtype": np.float64, "accept_sparse": "csr"}


class KernelEstimator(BaseEstimator):
    """An estimator with the parameters `kernel`, `degree`, `gamma` and `coef0`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid", "precomputed"}), callable],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
    }

    kernel: KernelChoice
    degree: int
    gamma: float | str
    coef0: float
    shape_fit_: tuple[int, ...]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    @property
    def _is_precomputed(self) -> bool:
        return callable(self._fitted_kernel) or self._fitted_kernel == "precomputed"

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Check the data, and return the features or the Gram matrix. Only one class may have no labels."""
        # A fitted model keeps its kernel, whatever `set_params` does later.
        self._fitted_kernel = self.kernel
        # A callable takes any objects, such as strings, and needs them again to predict.
        self._inputs = X if callable(self.kernel) else None
        if callable(self.kernel):
            check_consistent_length(X, y)
            rows = self._gram(X)
        elif _is_plain_table(X) and is_plain_labels(y) and len(X) == len(y):
            # scikit-learn's checks would change nothing, and take a tenth of a short training.
            rows, self.n_features_in_ = X, X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        elif y is None and not self.__sklearn_tags__().target_tags.required:
            rows = validate_data(self, X, **_FEATURES)
        else:
            rows, y = validate_data(self, X, y, **_FEATURES)
        if self._is_precomputed and sp.issparse(rows):
            raise TypeError("Sparse precomputed kernels are not supported; convert the matrix with toarray()")
        if self._is_precomputed and rows.shape[0] != rows.shape[1]:
            raise ArgumentError(
                f"a precomputed kernel must be a square matrix, not of shape {rows.shape}", name="X"
            )
        self.shape_fit_ = getattr(X, "shape", rows.shape[:1]) if callable(self.kernel) else rows.shape
        return rows, y

    def _native_kernel(self, X: Any) -> _native.Kernel:
        if self._is_precomputed:
            return _native.Kernel("precomputed")
        if self.gamma == "scale":
            variance = 1.0 if self.kernel == "linear" else _variance(X)
            if not np.isfinite(variance):
                raise ArgumentError("the variance of X overflows, so gamma has no scale; rescale X", name="X")
            self._gamma = 1 / (X.shape[1] * variance) if variance else 1.0
        else:
            self._gamma = 1 / X.shape[1] if self.gamma == "auto" else float(self.gamma)
        # karush refuses γ = 0. The least positive number gives the same kernel values.
        gamma = max(self._gamma, float(np.finfo(float).tiny))
        return _native.Kernel(str(self.kernel), degree=self.degree, gamma=gamma, offset=self.coef0)

    def _points(self, X: Any) -> _native.Points:
        """New data, as the fitted model takes them."""
        check_is_fitted(self)
        rows = (
            self._gram(X)
            if callable(self._fitted_kernel)
            else validate_data(self, X, reset=False, **_FEATURES)
        )
        return _native.Points(_arrays.matrix("X", rows, self.shape_fit_[0] if self._is_precomputed else None))

    def _gram(self, X: Any) -> Array:
        assert callable(self._fitted_kernel)
        values = self._fitted_kernel(X, self._inputs)
        gram: Array = check_array(
            _arrays.real("the kernel's result", values), input_name="the kernel's result"
        )
        shape = _num_samples(X), _num_samples(self._inputs)
        if gram.shape != shape:
            raise ArgumentError(f"the kernel must return the shape {shape}, not {gram.shape}", name="kernel")
        return gram


def is_plain_labels(y: Any) -> bool:
    """Whether these are a vector of whole numbers, which need no check."""
    return type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"


def _is_plain_table(X: Any) -> bool:
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64
    return is_matrix and X.size > 0 and bool(np.isfinite(X).all())


def _variance(X: Any) -> float:
    """That of all the entries, zeros included."""
    if isinstance(X, np.ndarray):
        return float(X.var())
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    size = X.shape[0] * X.shape[1]
    mean = X.data.sum() / size
    return float((((X.data - mean) ** 2).sum() + (size - X.nnz) * mean**2) / size)
