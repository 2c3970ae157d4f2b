"""`karush.svm` beside `sklearn.svm`."""

import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import karush
from karush import svm

# At the default tolerance, two ways to one optimum differ by more than these checks allow. scikit-learn's own
# machines are excused from them too.
INEXACT = {f"check_sample_weight_equivalence_on_{kind}_data": "tolerance" for kind in ("dense", "sparse")}
INFEASIBLE_NU = dict.fromkeys(
    ["check_class_weight_classifiers", "check_classifiers_one_label_sample_weights"], "ν"
)


@parametrize_with_checks(
    [getattr(svm, name)() for name in svm.__all__] + [svm.SVC(kernel="precomputed")],
    expected_failed_checks=lambda estimator: (
        INEXACT | (INFEASIBLE_NU if isinstance(estimator, svm.NuSVC) else {})
    ),
)
def test_check_estimator(estimator, check):
    check(estimator)


def data(classes):
    X, y = make_blobs(48, centers=classes, cluster_std=4, random_state=1)
    return X / 5, y


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


@pytest.mark.parametrize("name", svm.__all__)
def test_the_defaults_are_scikit_learns(name):
    assert getattr(svm, name)().get_params() == getattr(sklearn.svm, name)().get_params()


@pytest.mark.parametrize(
    ("name", "classes", "parameters"),
    [
        ("SVC", 2, {"C": 3}),
        ("SVC", 4, {"class_weight": {1: 2.5}, "gamma": "auto"}),
        ("SVC", 4, {"kernel": "linear", "decision_function_shape": "ovo"}),
        ("SVC", 3, {"kernel": "poly", "degree": 2, "coef0": 1, "break_ties": True}),
        ("SVC", 2, {"kernel": "sigmoid", "gamma": 0.05}),
        ("SVC", 3, {"kernel": lambda a, b: rbf_kernel(a, b)}),
        ("NuSVC", 3, {"nu": 0.6}),
        ("SVR", 3, {"epsilon": 0.2, "kernel": "linear"}),
        ("NuSVR", 3, {"nu": 0.3, "C": 2}),
        ("OneClassSVM", 2, {"nu": 0.3}),
    ],
)
@pytest.mark.parametrize("layout", [np.array, sp.csr_matrix])
def test_the_attributes_are_scikit_learns(name, classes, parameters, layout):
    (X, y), weights = data(classes), np.linspace(0.5, 2, 48)
    ours, theirs = (
        getattr(home, name)(tol=1e-8, **parameters).fit(layout(X), y, weights) for home in (svm, sklearn.svm)
    )
    public = {attribute for attribute in vars(theirs) if attribute.endswith("_") and attribute[0] != "_"}
    for attribute in (
        public - {"n_iter_"} | {"n_support_"} | ({"coef_"} if ours.kernel == "linear" else set())
    ):
        found, expected = getattr(ours, attribute), getattr(theirs, attribute)
        assert type(found) is type(expected), attribute
        assert_allclose(dense(found), dense(expected), rtol=1e-3, atol=1e-3, strict=True, err_msg=attribute)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    for method in ["predict", "decision_function", "score_samples"]:
        if hasattr(theirs, method):
            found, expected = (getattr(model, method)(layout(X + 0.1)) for model in (ours, theirs))
            assert_allclose(found, expected, atol=1e-3, strict=True, err_msg=method)


def test_the_gap_is_that_of_the_attributes():
    X, y = data(2)
    model = svm.SVC(gamma=1, C=5, tol=0.1).fit(X, y)
    beta = model.dual_coef_[0]
    norm = beta @ rbf_kernel(model.support_vectors_, gamma=1) @ beta
    losses = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
    gap = norm + 5 * losses.sum() - np.abs(beta).sum()
    assert 0 < gap <= model.duality_gap_ + 1e-9
    assert model.duality_gap_ == pytest.approx(gap, abs=1e-3)


def test_probabilities_follow_platts_curve():
    X, y = data(2)
    model = svm.SVC(probability=True, random_state=0).fit(X, y)
    first = 1 / (1 + np.exp(-model.probA_ * model.decision_function(X) + model.probB_))
    assert_allclose(model.predict_proba(X), np.c_[first, 1 - first], atol=1e-6)
    assert not hasattr(svm.SVC(), "predict_proba")


def test_a_precomputed_model_keeps_no_rows():
    X, y = data(3)
    model = svm.SVC(kernel="precomputed", tol=1e-8).fit(rbf_kernel(X), y)
    stored = pickle.dumps(model)
    expected = svm.SVC(gamma="auto", tol=1e-8).fit(X, y).decision_function(X[:5])
    assert_allclose(pickle.loads(stored).decision_function(rbf_kernel(X[:5], X)), expected, atol=1e-5)
    assert len(stored) < 8 * len(X) * len(model.support_)


def test_a_grid_search_over_a_pipeline_of_frames():
    X, y = data(3)
    frame, labels = pd.DataFrame(X, columns=["a", "b"]), np.array(["u", "v", "w"])[y]
    ours, theirs = (
        GridSearchCV(
            make_pipeline(StandardScaler().set_output(transform="pandas"), home.SVC(tol=1e-6)),
            {"svc__C": [0.3, 10]},
            cv=3,
        ).fit(frame, labels)
        for home in (svm, sklearn.svm)
    )
    assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert ours.best_estimator_[-1].feature_names_in_.tolist() == ["a", "b"]


def test_repeated_sparse_entries_add_up():
    X, y = data(2)
    halves = sp.csr_array(
        (np.tile(X / 2, 2).ravel(), np.tile([0, 1], 96), np.arange(0, 193, 4)), shape=X.shape
    )
    found, expected = (svm.SVC(tol=1e-8).fit(rows, y).decision_function(rows) for rows in (halves, X))
    assert_allclose(found, expected, atol=1e-6)


def test_a_limit_warns_and_a_failure_leaves_no_model(capsys):
    X, y = data(2)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = svm.NuSVC(max_iter=2, verbose=True).fit(X, y)
    assert model.fit_status_ == 1
    assert "%" in capsys.readouterr().out
    with pytest.raises(ValueError, match="infeasible"):
        model.fit(X, np.arange(48) < 3)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_the_boundary_names_the_classes():
    X, y = data(2)
    labels = np.array(["<inner>", "outer"])[y]
    picture = karush.plot.boundary(svm.SVC().fit(X, labels), X, labels)
    assert "<inner>" in "".join(ElementTree.fromstring(picture.to_svg()).itertext())


@pytest.mark.parametrize("name", svm.__all__)
def test_stored_pickles_keep_opening(name):
    """Each holds `name(kernel="linear", tol=1e-8).fit([[1], [3]], [0, 1])`, and is never edited."""
    model = pickle.loads((Path(__file__).parent / "stored" / "1" / f"{name}.pickle").read_bytes())
    expected = getattr(sklearn.svm, name)(kernel="linear", tol=1e-8).fit([[1], [3]], [0, 1])
    assert_allclose(model.predict([[0], [5]]), expected.predict([[0], [5]]), atol=1e-6)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)


def test_a_later_pickle_is_refused():
    with pytest.raises(karush.ParseError, match="format 99"):
        svm.SVC().__setstate__(svm.SVC().__getstate__() | {"_format_version": 99})


def test_coef_on_a_raw_table_gives_the_decision_values():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(300, 3))
    X, y = (Z + 3) * [1e-2, 1e2, 1e6], Z.sum(axis=1) + rng.normal(size=300) > 0
    model = pickle.loads(pickle.dumps(svm.SVC(kernel="linear", C=1e6).fit(X, y)))
    assert model.fit_status_ == 0
    assert model.score(X, y) > 0.75
    assert_allclose(X @ model.coef_[0] + model.intercept_, model.decision_function(X), atol=1e-6)


def test_an_infeasible_nu_names_its_classes():
    X, y = np.arange(12.0).reshape(-1, 1), ["a"] * 3 + ["b"] + ["c"] * 8
    with pytest.raises(ValueError, match="for the classes 'b' and 'c'"):
        svm.NuSVC(nu=0.4).fit(X, y)
