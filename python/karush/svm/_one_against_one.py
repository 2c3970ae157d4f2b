"""Classification by one function for each pair of classes, with scikit-learn's signs.

A function of karush's is positive for the later class of its pair. scikit-learn agrees if there are two
classes, and has the opposite sign if there are more.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state, compute_class_weight
from sklearn.utils._param_validation import Hidden, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from karush._arrays import Array, Indices
from karush.errors import ArgumentError
from karush.svm._base import Machine
from karush.svm._kernel import is_plain_labels


class Classifier(ClassifierMixin, Machine):
    """What `SVC` and `NuSVC` share."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Machine._parameter_constraints,
        "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    probability: bool | str
    class_weight: Mapping[Any, float] | str | None
    decision_function_shape: str
    break_ties: bool
    random_state: int | np.random.RandomState | None

    def _has_probabilities(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    def _seed(self) -> int | None:
        return (
            int(check_random_state(self.random_state).randint(2**31 - 1))
            if self._has_probabilities()
            else None
        )

    def _targets(self, y: Any, weights: Array) -> tuple[Array, Array]:
        if not (is_plain := is_plain_labels(y)):
            y = column_or_1d(y, warn=True)
            check_classification_targets(y)
        self.classes_ = np.unique(y)
        numbers = np.searchsorted(self.classes_, y)
        if is_plain and 2 * len(self.classes_) >= len(y):
            # It warns that these may be the targets of a regression.
            check_classification_targets(y)
        if len(self.classes_) < 2:
            raise ArgumentError("the number of classes must be at least two, but y has 1 class", name="y")
        self.class_weight_ = np.ones(len(self.classes_))
        if self.class_weight is not None:
            self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        weights = weights * self.class_weight_[numbers]
        if np.count_nonzero(np.bincount(numbers, weights)) == 1:
            message = "Invalid input - all samples with positive weights belong to the same class."
            raise ArgumentError(message, name="sample_weight")
        return numbers.astype(float), weights

    def _pairs(self) -> tuple[Indices, Indices]:
        earlier, later = np.triu_indices(len(self.classes_), 1)
        return earlier, later

    def _sign(self) -> float:
        return 1.0 if len(self.classes_) == 2 else -1.0

    def _class_names(self) -> Sequence[str]:
        return [repr(label) for label in self.classes_.tolist()]

    def _describe(self, fit: dict[str, Any], targets: Array) -> None:
        count, owners = len(self.classes_), targets[self.support_].astype(np.intp)
        functions, columns, values = fit["coefficients"]
        earlier, later = (side[functions] for side in self._pairs())
        # A support vector has a row for each class but its own.
        rows = np.where(owners[columns] == earlier, later - 1, earlier)
        self.dual_coef_ = np.zeros((count - 1, len(owners)))
        self.dual_coef_[rows, columns] = self._sign() * values
        self.intercept_ = self._sign() * fit["biases"]
        self.n_support_ = np.bincount(owners, minlength=count).astype(np.int32)
        self.n_iter_ = fit["iterations"].astype(np.int32)
        slopes, offsets = np.reshape(fit["sigmoids"], (-1, 2)).T
        self.probA_, self.probB_ = slopes.copy(), -offsets

    def decision_function(self, X: Any) -> Array:
        """The decision values of each row.

        With two classes there is one, which is positive for the second. Otherwise "ovo" gives one for each
        pair, which is positive for its first class, and "ovr" gives each class's votes.
        """
        values = self._values(X)
        if len(self.classes_) == 2:
            return values.ravel()
        if self.decision_function_shape == "ovo":
            return -values
        identity: Any = sp.eye_array(len(self.classes_), format="csr")
        earlier, later = (identity[side] for side in self._pairs())
        votes, margins = (values <= 0) @ earlier + (values > 0) @ later, values @ (later - earlier)
        # Squeezed to less than a third, the margins break ties and never outweigh a vote.
        return np.asarray(votes + margins / (3 * (abs(margins) + 1)))

    def predict(self, X: Any) -> Any:
        """The class of each row, which is the one that wins the most pairs."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ArgumentError(
                "break_ties must be False when decision_function_shape is 'ovo'", name="break_ties"
            )
        if self.break_ties and len(getattr(self, "classes_", ())) > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        points = self._points(X)
        return self.classes_[self._machine.predict(points).astype(np.intp)]

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, for each row. The likeliest need not be the predicted one."""
        points = self._points(X)
        if not len(self.probA_):
            raise NotFittedError("predict_proba is not available when fitted with probability=False")
        return self._machine.probabilities(points)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))
