"""karush as a solver for the PyTorch layers of cvxpylayers, with karush's own derivatives.

    layer = CvxpyLayer(problem, parameters=[A, b], variables=[x], solver=karush.cvxpy.layers.Solver())

A layer hands over the numbers of `min ½xᵀPx + qᵀx` subject to `Ax + b ∈ K`, as the stored entries of `P`,
`(q, constant)` and `[A b]`. Its duals are minus karush's multipliers.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp
from cvxpylayers.interfaces import SolverInterface

from karush import _native, _settings, conic
from karush._arrays import Array, Compressed, Indices
from karush._settings import Settings
from karush.cvxpy._solver import cones_of, renamed

__all__ = ["Solver"]

_State = tuple["_Form", _native.Batch]


class Solver(SolverInterface):
    """Solves a batch on all cores, and differentiates it by the implicit function theorem.

    `karush.Settings` may be given here, or in a layer's `solver_args`. A problem without an optimum raises
    `NotOptimalError`. Where a solution has no derivative, the gradient is that of least squares.
    """

    # A layer unpacks the duals of semidefinite cones in this solver's order.
    canon_solver = "SCS"
    supports_quad_obj = True

    def __init__(self, **settings: Unpack[Settings]) -> None:
        _settings.convert(settings)
        self._settings = settings
        self._forms: list[_Form] = []

    def setup(self, ctx: Any) -> None:
        """Learn the structure of a layer's problem."""
        self._forms.append(_Form(ctx))

    def solve_numpy_batch(
        self, P: Any, q: Any, A: Any, dims: Any, solver_args: Mapping[str, Any], needs_grad: bool
    ) -> tuple[Array, Array, _State | None]:
        """The primal and dual solutions, with a row for each problem; and what their derivatives need."""
        # Several layers may share a solver, and only this tells them apart.
        form = next(form for form in self._forms if form.dimensions is dims)
        programs = [form.program(None if P is None else P[k], q[k], A[k]) for k in range(len(q))]
        batch = _native.Batch(programs, _settings.convert({**self._settings, **renamed(solver_args)}))
        points, multipliers = map(np.array, zip(*batch.solve(), strict=True))
        return points, 0.0 - multipliers[:, np.argsort(form.rows)], (form, batch) if needs_grad else None

    def derivative_numpy_batch(
        self, dprimal: Any, ddual: Any, saved_state: _State
    ) -> tuple[Array | None, Array, Array]:
        """A loss's gradients by `P`, `q` and `A`, from those by the solutions."""
        form, batch = saved_state
        slopes = zip(np.asarray(dprimal, float), -np.asarray(ddual, float)[:, form.rows], strict=True)
        hessians, costs, matrices, offsets = map(np.array, zip(*batch.reverse(list(slopes)), strict=True))
        entries = np.zeros((len(costs), form.entry_count))
        entries[:, form.matrix_entries] = matrices
        entries[:, form.offset_entries] = offsets[:, form.offset_rows]
        return None if form.hessian is None else hessians, np.pad(costs, [(0, 0), (0, 1)]), entries

    # The inherited versions of these two would go through the batch one problem at a time.

    def solve_torch_batch(self, P: Any, q: Any, A: Any, *others: Any) -> tuple[Any, Any, _State | None]:
        """`solve_numpy_batch` for tensors."""
        primal, dual, state = self.solve_numpy_batch(_array(P), _array(q), _array(A), *others)
        return q.new_tensor(primal), q.new_tensor(dual), state

    def derivative_torch_batch(self, dprimal: Any, ddual: Any, saved_state: _State) -> tuple[Any, ...]:
        """`derivative_numpy_batch` for tensors."""
        gradients = self.derivative_numpy_batch(_array(dprimal), _array(ddual), saved_state)
        return tuple(None if gradient is None else dprimal.new_tensor(gradient) for gradient in gradients)


def _array(tensor: Any) -> Any:
    return None if tensor is None else tensor.detach().cpu().numpy()


class _Form:
    """Where each of a layer's numbers stands in karush's program."""

    def __init__(self, ctx: Any) -> None:
        self.dimensions = dimensions = ctx.cone_dims
        self._cones = [conic._describe(cone) for cone in cones_of(dimensions)]
        self._linear = dimensions.zero + dimensions.nonneg
        self.hessian = (
            None if ctx.reduced_P.reduced_mat is None else _numbered(*ctx.reduced_P.problem_data_index)
        )
        empty: Any = [], np.zeros(ctx.q.shape[0] + 1), (0, ctx.q.shape[0])
        whole = _numbered(*(ctx.reduced_A.problem_data_index or empty))
        self.rows = _row_order(dimensions, whole.shape[0])
        whole = whole[self.rows].sorted_indices()
        matrix, offsets = whole[:, :-1], whole[:, -1:]
        self._parts = matrix[: self._linear], matrix[self._linear :]
        self.entry_count, self.matrix_entries = whole.nnz, matrix.data
        self.offset_entries, self.offset_rows = offsets.data, offsets.indices

    def program(self, P: Any, q: Any, A: Any) -> _native.Program:
        entries, offsets = np.asarray(A, float), np.zeros(len(self.rows))
        offsets[self.offset_rows] = entries[self.offset_entries]
        lower = -offsets[: self._linear]
        upper = np.where(np.arange(self._linear) < self.dimensions.zero, lower, np.inf)
        rows, in_cones = (_filled("A", part, entries) for part in self._parts)
        return _native.Program(
            np.asarray(q[:-1], float),
            None if self.hessian is None else _filled("P", self.hessian, np.asarray(P, float)),
            None,
            [(rows, lower, upper)],
            (in_cones, offsets[self._linear :], self._cones),
        )


def _numbered(indices: Any, offsets: Any, shape: tuple[int, int]) -> Any:
    """The sparse matrix that holds the number of each stored entry."""
    return sp.csc_array((np.arange(len(indices)), indices, offsets), shape=shape)


def _filled(name: str, numbered: Any, entries: Array) -> Compressed:
    offsets, indices = (np.asarray(part, np.intp) for part in (numbered.indptr, numbered.indices))
    return Compressed(name, numbered.shape, False, offsets, indices, entries[numbered.data])


def _row_order(dimensions: Any, count: int) -> Indices:
    """The layer's row for each of karush's. SCS lists a lower triangle by columns, and karush by rows."""
    order, start = np.arange(count), dimensions.zero + dimensions.nonneg + sum(dimensions.soc)
    for side in dimensions.psd:
        places = np.lexsort(np.triu_indices(side))
        order[start : start + len(places)] = start + places
        start += len(places)
    return order
