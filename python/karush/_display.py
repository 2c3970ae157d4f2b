"""Printing as text, and as LaTeX in a notebook."""

from abc import ABC, abstractmethod
from typing import Protocol

# A notebook takes seconds to typeset more characters than this, so it is given the text instead.
_LONGEST_LATEX = 20_000


class Printer(Protocol):
    def text(self) -> str: ...
    def latex(self) -> str: ...


class Printable(ABC):
    """Something that the extension module can print."""

    @abstractmethod
    def _printer(self) -> Printer: ...

    def to_latex(self) -> str:
        """What `print` shows, as an `aligned` environment of `amsmath`. Names are escaped."""
        return self._printer().latex()

    def __repr__(self) -> str:
        return self._printer().text().rstrip()

    def _repr_latex_(self) -> str | None:
        # Some front ends put the formula into the page as HTML.
        latex = self.to_latex().replace("<", r"\lt ").replace(">", r"\gt ")
        return f"$$\n{latex}$$" if len(latex) <= _LONGEST_LATEX else None
