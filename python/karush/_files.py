"""Reading problems and data."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import scipy.sparse as sp

from karush import _native
from karush._problem import Problem


def read(path: str | os.PathLike[str], *, relax_integers: bool = False, encoding: str = "utf-8") -> Problem:
    """Read a problem from a `.mps`, `.qps`, `.lp`, `.cbf` or `.dat-s` file, which may be gzipped.

    Args:
        path: The file. Its extension names the format.
        relax_integers: Whether integer variables are read as continuous ones, where they would be refused.
        encoding: That of a file without a byte-order mark.

    Raises:
        ParseError: With the line and the cause, if the file does not follow its format.
    """
    problem = Problem()
    problem._adopt(_native.read(path, relax_integers, encoding))
    return problem


def read_data(
    path: str | os.PathLike[str], *, label_column: str | None = None, encoding: str = "utf-8"
) -> tuple[Any, Any]:
    """Read points `X` and their labels `y`, as `karush svm` does.

    A `.csv` or `.tsv` table gives a dense `X`. Any other file is LIBSVM text, and gives a sparse `X` whose
    first column is feature 1, or feature 0 if the file uses that. Labels are numbers if they all can be.

    Args:
        path: The file, which may be gzipped.
        label_column: The name or number of a table's labels; by default, its last column.
        encoding: That of a file without a byte-order mark.
    """
    data = _native.read_data(path, label_column, encoding)
    first = data["indices"].min(initial=1)
    shape = len(data["offsets"]) - 1, data["largest_index"] + 1 - first
    X = sp.csr_array((data["values"], data["indices"] - first, data["offsets"]), shape=shape)
    y = data["targets"] if data["labels"] is None else np.array(data["labels"])
    return X.toarray() if data["is_table"] else X, y
