"""karush for CVXPY: a solver, and a translation of its models that gives their duals.

>>> import cvxpy as cp
>>> import karush
>>> x = cp.Variable(2, name="x")
>>> problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [cp.sum(x) >= 2])
>>> round(float(problem.solve(solver=karush.cvxpy.Solver())), 6)
2.0
>>> round(karush.from_cvxpy(problem).dual().solve().objective, 6)
2.0
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

if find_spec("cvxpy") is None:
    raise ModuleNotFoundError("karush.cvxpy needs CVXPY: pip install 'karush[cvxpy]'", name="cvxpy")

from karush.cvxpy._solver import Solver
from karush.cvxpy._translate import from_cvxpy

__all__ = ["Solver", "from_cvxpy"]


def __getattr__(name: str) -> ModuleType:
    # It needs cvxpylayers, so it is imported only on use.
    if name == "layers":
        return import_module(f"{__name__}.layers")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
