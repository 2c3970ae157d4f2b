"""The two classifiers."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import sklearn.svm

from karush.svm._base import COST, NU, Training
from karush.svm._kernel import KernelChoice
from karush.svm._one_against_one import Classifier

# This default is `False` in some releases of scikit-learn, and "deprecated" in others. Both mean no.
_PROBABILITY = getattr(sklearn.svm.SVC(), "probability", False)


class SVC(Classifier):
    """C-support vector classification, in place of `sklearn.svm.SVC`. `C=np.inf` asks for a hard margin.

    Args:
        C: The price of the loss. The larger it is, the less the model is regularised.
        kernel: "linear", "poly", "rbf", "sigmoid", "precomputed", or a function of two data sets.
        degree: That of the polynomial kernel.
        gamma: The kernel's γ. "scale" is `1/(n_features·X.var())`, and "auto" is `1/n_features`.
        coef0: The constant in the polynomial and sigmoid kernels.
        shrinking: Accepted for compatibility. karush chooses its working set by itself.
        probability: Whether to fit `predict_proba` too, on five folds.
        tol: The most by which the optimality conditions may be missed, and the largest relative gap.
        cache_size: The size of the cache of kernel values, in MiB.
        class_weight: A factor for the weights of each class's rows: a dictionary, or "balanced".
        verbose: Whether to print the progress of training.
        max_iter: The most steps for each function, or −1 for the default.
        decision_function_shape: "ovr" gives a column for each class, and "ovo" one for each pair.
        break_ties: Whether a tie of votes goes to the class with the larger decision values.
        random_state: Decides the folds for probabilities.

    Attributes:
        duality_gap_: The primal objective less the dual, summed over the pairs of classes. The other
            attributes are scikit-learn's.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {**Classifier._parameter_constraints, "C": COST}

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = _PROBABILITY,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def _training(self) -> Training:
        return Training("hard_margin" if np.inf == self.C else "hinge", cost=self.C, seed=self._seed())


class NuSVC(Classifier):
    """ν-support vector classification, in place of `sklearn.svm.NuSVC`.

    Args:
        nu: At most this share of the rows are errors, and at least this share are support vectors.
        kernel: "linear", "poly", "rbf", "sigmoid", "precomputed", or a function of two data sets.
        degree: That of the polynomial kernel.
        gamma: The kernel's γ. "scale" is `1/(n_features·X.var())`, and "auto" is `1/n_features`.
        coef0: The constant in the polynomial and sigmoid kernels.
        shrinking: Accepted for compatibility. karush chooses its working set by itself.
        probability: Whether to fit `predict_proba` too, on five folds.
        tol: The most by which the optimality conditions may be missed, and the largest relative gap.
        cache_size: The size of the cache of kernel values, in MiB.
        class_weight: A factor for the weights of each class's rows: a dictionary, or "balanced".
        verbose: Whether to print the progress of training.
        max_iter: The most steps for each function, or −1 for the default.
        decision_function_shape: "ovr" gives a column for each class, and "ovo" one for each pair.
        break_ties: Whether a tie of votes goes to the class with the larger decision values.
        random_state: Decides the folds for probabilities.

    Attributes:
        duality_gap_: The primal objective less the dual, summed over the pairs of classes. The other
            attributes are scikit-learn's.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {**Classifier._parameter_constraints, "nu": NU}

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = _PROBABILITY,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def _training(self) -> Training:
        return Training("nu_hinge", self.nu, seed=self._seed())
