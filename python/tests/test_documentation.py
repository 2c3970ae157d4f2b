"""The examples in the docstrings, in the manual and in the notebooks."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import karush

ROOT = Path(__file__).parents[2]


def test_docstrings():
    names = ["karush", *(module.name for module in pkgutil.walk_packages(karush.__path__, "karush."))]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 0


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_manual(page):
    blocks = re.findall(r"```pycon\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, page, 0)
    result = doctest.DocTestRunner().run(examples)
    assert (result.failed, result.attempted > 0) == (0, True)


@pytest.mark.parametrize("name", ["duality", "svm"])
def test_notebook(name):
    notebook = nbformat.read(ROOT / "python" / "notebooks" / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook).execute()
    shown = {
        kind
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        for kind in output.get("data", [])
    }
    assert {"text/latex", "image/svg+xml"} <= shown
