"""Support vector machines for scikit-learn.

These have the parameters, defaults, attributes and signs of `sklearn.svm`, so changing the import is the
whole migration. They add `duality_gap_`, which bounds how far the trained model is from the optimum.

>>> from karush.svm import SVC
>>> model = SVC(kernel="linear", C=10).fit([[0], [1], [3], [4]], ["low", "low", "tall", "tall"])
>>> model.predict([[2.5]]).tolist(), model.support_.tolist()
(['tall'], [1, 2])
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "karush.svm needs scikit-learn: pip install 'karush[scikit-learn]'", name="sklearn"
    )

from karush.svm._classifiers import SVC, NuSVC
from karush.svm._one_class import OneClassSVM
from karush.svm._regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]

# Pickles name a class by its module, and must keep opening if the private modules are rearranged.
for _estimator in (SVC, NuSVC, SVR, NuSVR, OneClassSVM):
    _estimator.__module__ = __name__
