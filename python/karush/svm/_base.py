"""What all five machines share: training, the fitted attributes, and pickling."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, validate_parameter_constraints
from sklearn.utils.validation import check_is_fitted

from karush import _arrays, _native
from karush._arrays import Array
from karush.errors import ArgumentError, ParseError
from karush.svm._kernel import KernelEstimator

COST = [Interval(Real, 0, None, closed="right")]
NU = [Interval(Real, 0, 1, closed="right")]

# That of a pickle's attributes. The model among them has the library's own version.
_FORMAT_VERSION = 1

# karush's tolerance also limits the relative gap, so it must be below 1. A stricter one keeps the promise.
_LOOSEST_TOLERANCE = 0.5


@dataclass
class Training:
    """What the extension module's trainer is told."""

    loss: str
    setting: float = 0.0
    """The loss's ν or ε."""
    cost: float = 1.0
    seed: int | None = None
    """That of the folds for probabilities, if they are wanted."""
    tolerance: float = 0.0
    kernel_memory: int = 0
    max_iterations: int | None = None
    class_names: Sequence[str] = ()


class Machine(KernelEstimator, ABC):
    """A kernel machine. A subclass names its loss, and says what its targets are."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **KernelEstimator._parameter_constraints,
        "tol": [Interval(Real, 0, None, closed="neither")],
        "shrinking": ["boolean"],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
    }

    tol: float
    cache_size: float
    verbose: bool | int
    max_iter: int
    dual_coef_: Any
    _machine: _native.Machine

    @abstractmethod
    def _training(self) -> Training: ...

    @abstractmethod
    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array]:
        """The labels as numbers, and the weights with any that the labels add."""

    def _validate_params(self) -> None:
        # scikit-learn's own inspects the constructor's signature, which shows in a short training.
        validate_parameter_constraints(self._parameter_constraints, vars(self), type(self).__name__)

    def _class_names(self) -> Sequence[str]:
        """What errors call the classes."""
        return ()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the rows of `X`, or on their Gram matrix if the kernel is precomputed.

        A row of weight 2 counts as two rows, and one of weight 0 or less as none.
        """
        self._validate_params()
        # A training that fails must not leave the last model beside the new data's attributes.
        if self.__sklearn_is_fitted__():
            del self._machine
        X, y = self._training_data(X, y)
        targets, weights = self._targets(y, _weights(sample_weight, X.shape[0]))
        training = self._training()
        training.tolerance = min(self.tol, _LOOSEST_TOLERANCE)
        training.kernel_memory = min(int(self.cache_size * 2**20), np.iinfo(np.intp).max)
        training.max_iterations = None if self.max_iter < 0 else self.max_iter
        training.class_names = self._class_names()
        points = _native.Points(_arrays.matrix("X", X), numbered=self._is_precomputed)
        progress = _progress(type(self).__name__) if self.verbose else None
        fit = _native.Machine.train(self._native_kernel(X), training, points, targets, weights, progress)

        self.support_ = fit["support"].astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if self._is_precomputed else X[self.support_]
        self.duality_gap_: float = fit["gap"]
        self.fit_status_ = int(fit["status"] not in ("optimal", "stationary"))
        self._describe(fit, targets)
        if sp.issparse(X):
            self.support_vectors_, self.dual_coef_ = sparse(self.support_vectors_), sparse(self.dual_coef_)
        self._machine = fit["machine"]

        self._announce(fit)
        return self

    def _announce(self, fit: dict[str, Any]) -> None:
        ending = f"{fit['status']} after {fit['iterations'].sum()} iterations, with a gap of {fit['gap']:.3g}"
        if self.verbose:
            print(f"\r[{type(self).__name__}] {ending}")
        if self.fit_status_:
            message = f"Solver terminated early (max_iter={self.max_iter}): {ending}."
            warnings.warn(f"{message} Scaling the features may help.", ConvergenceWarning, stacklevel=3)

    def _describe(self, fit: dict[str, Any], targets: Array) -> None:
        """Set the attributes of a machine that has one function."""
        _, columns, values = fit["coefficients"]
        self.dual_coef_ = np.zeros((1, len(self.support_)))
        self.dual_coef_[0, columns] = values
        self.intercept_ = fit["biases"]
        self.n_support_ = np.array([len(self.support_)], dtype=np.int32)
        self.n_iter_: Any = int(fit["iterations"][0])

    def _sign(self) -> float:
        """That of scikit-learn's functions beside karush's."""
        return 1.0

    @property
    def coef_(self) -> Any:
        """The weights of the features, with a row for each function. Only a linear kernel has them."""
        check_is_fitted(self)
        if self._fitted_kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        # The support vectors' terms cancel on large features, so the library evaluates w at unit vectors.
        vectors: Any = self.support_vectors_
        is_dense, width = not sp.issparse(vectors), self.shape_fit_[1]
        used = np.arange(width) if is_dense else np.unique(vectors.indices)
        units = sp.csr_array((np.ones(len(used)), used, np.arange(len(used) + 1)), shape=(len(used), width))
        weights: Any = self._sign() * self._machine.products(_native.Points(_arrays.matrix("units", units))).T
        weights = weights if is_dense else sparse(sp.csr_array(weights) @ units)
        # It is computed at each use, so a change to it would be lost.
        (weights if is_dense else weights.data).flags.writeable = False
        return weights

    def _values(self, X: Any) -> Array:
        points = self._points(X)
        return self._machine.decision_values(points)

    def __sklearn_is_fitted__(self) -> bool:
        return "_machine" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "_format_version": _FORMAT_VERSION}
        if "_machine" in state:
            state["_machine"] = self._machine.store()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if (version := state.pop("_format_version")) > _FORMAT_VERSION:
            raise ParseError(
                f"this pickle has the format {version}, and this release reads up to {_FORMAT_VERSION}"
            )
        if "_machine" in state:
            state["_machine"] = _native.Machine.load(*state["_machine"])
        super().__setstate__(state)


def sparse(matrix: Any) -> Any:
    """In the sparse type that scikit-learn is configured to return."""
    wants_array = sklearn.get_config().get("sparse_interface") == "sparray"
    return sp.csr_array(matrix) if wants_array else sp.csr_matrix(matrix)


def _weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is None:
        return np.ones(count)
    if np.ndim(np.asarray(sample_weight)) > 1:
        raise ArgumentError("sample_weight must be a vector or a number", name="sample_weight")
    weights = _arrays.limits("sample_weight", sample_weight, count, 1.0)
    _arrays.refuse("sample_weight", weights, ~np.isfinite(weights), "finite")
    if not (weights > 0).any():
        raise ArgumentError(
            "Invalid input - all samples have zero or negative weights.", name="sample_weight"
        )
    return weights.clip(min=0)


def _progress(name: str) -> Callable[[int], None]:
    return lambda percent: print(f"\r[{name}] {percent:3}%", end="", flush=True)
