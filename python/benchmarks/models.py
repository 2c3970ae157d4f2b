"""Twenty CVXPY models that cover every cone. `size` scales a dimension, so the tests can use small ones."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from numpy.random import Generator

Size = Callable[[int], int]
Parts = tuple[cp.Minimize | cp.Maximize, list[cp.Constraint]]
Builder = Callable[[Generator, Size], Parts]

MODELS: dict[str, Callable[..., cp.Problem]] = {}


def model(build: Builder) -> Builder:
    def problem(scale: float = 1.0) -> cp.Problem:
        def size(full: int) -> int:
            return max(3, round(full * scale))

        return cp.Problem(*build(np.random.default_rng(0), size))

    MODELS[build.__name__] = problem
    return build


def regression_data(rng: Generator, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    A = rng.normal(size=(rows, columns))
    truth = rng.normal(size=columns) * (rng.random(columns) < 0.3)
    return A, A @ truth + 0.5 * rng.normal(size=rows)


def classification_data(rng: Generator, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    X, scores = regression_data(rng, rows, columns)
    return X, np.sign(scores + scores.std() * rng.normal(size=rows))


@model
def transport(rng: Generator, size: Size) -> Parts:
    m, n = size(150), size(200)
    plan = cp.Variable((m, n), nonneg=True)
    supply, demand = 1 + rng.random(m), rng.dirichlet(np.full(n, 10)) * m
    cost = cp.sum(cp.multiply(rng.random((m, n)), plan))
    return cp.Minimize(cost), [cp.sum(plan, axis=1) <= supply, cp.sum(plan, axis=0) >= demand]


@model
def production_plan(rng: Generator, size: Size) -> Parts:
    goods, periods = size(100), size(52)
    make, stock = cp.Variable((goods, periods), nonneg=True), cp.Variable((goods, periods + 1), nonneg=True)
    demand, hours = rng.random((goods, periods)), rng.random((5, goods))
    balance = stock[:, 1:] == stock[:, :-1] + make - demand
    cost = cp.sum(cp.multiply(1 + rng.random((goods, periods)), make)) + 0.1 * cp.sum(stock)
    return cp.Minimize(cost), [balance, stock[:, 0] == 0.5, hours @ make <= 0.8 * hours.sum(axis=1)[:, None]]


@model
def least_absolute_deviations(rng: Generator, size: Size) -> Parts:
    A, b = regression_data(rng, size(2000), size(100))
    x = cp.Variable(A.shape[1])
    return cp.Minimize(cp.norm1(A @ x - b)), [cp.norm_inf(x) <= 1]


@model
def conditional_value_at_risk(rng: Generator, size: Size) -> Parts:
    returns = 0.01 + 0.05 * rng.normal(size=(size(2000), size(100)))
    w, level = cp.Variable(returns.shape[1], nonneg=True), cp.Variable()
    return cp.Minimize(level + 10 * cp.mean(cp.pos(-returns @ w - level))), [cp.sum(w) == 1]


@model
def lasso(rng: Generator, size: Size) -> Parts:
    A, b = regression_data(rng, size(300), size(1000))
    x = cp.Variable(A.shape[1])
    return cp.Minimize(cp.sum_squares(A @ x - b) + 0.1 * np.abs(A.T @ b).max() * cp.norm1(x)), []


@model
def factor_portfolio(rng: Generator, size: Size) -> Parts:
    n, k = size(3000), size(50)
    loadings, w, exposure = rng.normal(size=(n, k)) / 10, cp.Variable(n), cp.Variable(k)
    risk = cp.sum_squares(exposure) + cp.sum_squares(cp.multiply(0.1 + rng.random(n), w))
    constraints = [exposure == loadings.T @ w, cp.sum(w) == 1, w >= 0]
    return cp.Maximize(0.1 * rng.random(n) @ w - 5 * risk), constraints


@model
def predictive_control(rng: Generator, size: Size) -> Parts:
    n, m, horizon = size(30), size(10), size(50)
    A, B = np.linalg.qr(rng.normal(size=(n, n)))[0], rng.normal(size=(n, m))
    x, u = cp.Variable((n, horizon + 1)), cp.Variable((m, horizon))
    constraints = [x[:, 0] == 5 * rng.normal(size=n), x[:, 1:] == A @ x[:, :-1] + B @ u, cp.abs(u) <= 0.2]
    return cp.Minimize(cp.sum_squares(x) + 0.1 * cp.sum_squares(u)), constraints


@model
def support_vector_machine(rng: Generator, size: Size) -> Parts:
    X, y = classification_data(rng, size(2000), size(50))
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Minimize(0.5 * cp.sum_squares(w) + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))), []


@model
def huber_regression(rng: Generator, size: Size) -> Parts:
    A, b = regression_data(rng, size(2000), size(100))
    x = cp.Variable(A.shape[1])
    return cp.Minimize(cp.sum(cp.huber(A @ x - b + 10 * (rng.random(len(b)) < 0.1)))), [x >= -0.5]


@model
def total_variation(rng: Generator, size: Size) -> Parts:
    n = size(80)
    noisy = np.add.outer(np.arange(n) > n / 2, np.arange(n) > n / 3) + 0.2 * rng.normal(size=(n, n))
    image = cp.Variable((n, n))
    return cp.Minimize(cp.tv(image) + 2 * cp.sum_squares(image - noisy)), []


@model
def group_lasso(rng: Generator, size: Size) -> Parts:
    groups = size(100)
    A, b = regression_data(rng, size(300), 5 * groups)
    x = cp.Variable((5, groups))
    return cp.Minimize(cp.norm(A @ cp.vec(x, order="F") - b) + 2 * cp.sum(cp.norm(x, axis=0))), []


@model
def robust_linear_program(rng: Generator, size: Size) -> Parts:
    n, m = size(100), size(200)
    x = cp.Variable(n)
    rows = [rng.normal(size=n) @ x + cp.norm(0.1 * rng.normal(size=(10, n)) @ x) <= 1 for _ in range(m)]
    return cp.Maximize(rng.normal(size=n) @ x), [*rows, cp.norm(x) <= 3]


@model
def logistic_regression(rng: Generator, size: Size) -> Parts:
    X, y = classification_data(rng, size(2000), size(50))
    w = cp.Variable(X.shape[1])
    return cp.Minimize(cp.sum(cp.logistic(-cp.multiply(y, X @ w))) + cp.norm1(w)), []


@model
def maximum_entropy(rng: Generator, size: Size) -> Parts:
    n, m = size(5000), size(30)
    A, p = rng.normal(size=(m, n)), cp.Variable(n)
    return cp.Maximize(cp.sum(cp.entr(p))), [A @ p == A @ rng.dirichlet(np.ones(n)), cp.sum(p) == 1]


@model
def network_utility(rng: Generator, size: Size) -> Parts:
    flows, links = size(2000), size(1000)
    routes = (rng.integers(links, size=4 * flows), np.repeat(np.arange(flows), 4))
    rate = cp.Variable(flows)
    usage = sp.csr_array((np.ones(4 * flows), routes), shape=(links, flows))
    return cp.Maximize(cp.sum(cp.log(rate))), [usage @ rate <= 1 + rng.random(links)]


@model
def norm_regression(rng: Generator, size: Size) -> Parts:
    A, b = regression_data(rng, size(1500), size(50))
    x = cp.Variable(A.shape[1])
    return cp.Minimize(cp.pnorm(A @ x - b, 1.5, approx=False)), [cp.sum(x) == 1]


@model
def market_impact(rng: Generator, size: Size) -> Parts:
    n = size(2000)
    trade, loadings = cp.Variable(n), rng.normal(size=(size(20), n))
    impact = cp.sum(cp.power(cp.abs(trade), 1.5, approx=False))
    return cp.Maximize(rng.normal(size=n) @ trade - impact), [
        cp.sum(trade) == 0,
        cp.norm(loadings @ trade) <= 1,
    ]


@model
def maximum_cut(rng: Generator, size: Size) -> Parts:
    n = size(100)
    weights = np.triu(rng.random((n, n)) * (rng.random((n, n)) < 0.5), 1)
    X = cp.Variable((n, n), symmetric=True)
    return cp.Maximize(cp.sum(cp.multiply(weights, 1 - X))), [cp.diag(X) == 1, X >> 0]


@model
def graphical_lasso(rng: Generator, size: Size) -> Parts:
    n = size(40)
    covariance = np.cov(rng.normal(size=(n, 3 * n)))
    X = cp.Variable((n, n), symmetric=True)
    return cp.Maximize(cp.log_det(X) - cp.trace(covariance @ X) - 0.1 * cp.sum(cp.abs(X))), []


@model
def matrix_completion(rng: Generator, size: Size) -> Parts:
    n = size(40)
    truth, seen = rng.normal(size=(n, 2)) @ rng.normal(size=(2, n)), rng.random((n, n)) < 0.4
    X = cp.Variable((n, n))
    return cp.Minimize(cp.normNuc(X)), [cp.abs(X[seen] - truth[seen]) <= 0.1]
