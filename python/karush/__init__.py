"""Convex optimization built on Lagrangian duality: write the primal; get the dual and the proof.

- `Problem`, `from_cvxpy` and `read` give a model, with its Lagrangian, its dual and its solution.
- `linprog`, `solve_qp` and `karush.conic` solve problems that are given as matrices.
- `karush.cvxpy` has a solver for CVXPY, and `karush.svm` has estimators for scikit-learn.

>>> import karush
>>> problem = karush.Problem()
>>> x = problem.variable("x", 3)
>>> problem.minimize(0.5 * ([1, 2, 3] @ x**2))
>>> budget = problem.constrain("μ", x.sum() == 11)
>>> outcome = problem.solve()
>>> outcome.value(x).round(6), round(outcome.multiplier(budget), 6)
(array([6., 3., 2.]), -6.0)
"""

import lazy_loader

from karush._native import VERSION as __version__

# The names are listed in `__init__.pyi`. Loading them on first use keeps CVXPY and scikit-learn optional,
# and lets the `karush` command start without importing SciPy.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# A star import leaves out what needs an extra, and what would hide a built-in function.
__all__ = ["__version__"]
__all__ += sorted(set(_names) - {"cvxpy", "from_cvxpy", "svm", "abs", "max", "min", "sum"})
