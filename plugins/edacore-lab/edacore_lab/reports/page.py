"""One HTML page that needs nothing else."""

from dataclasses import dataclass, field
from html import escape, unescape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

import edacore as eda
from edacore_lab.tables import as_html

MOST_ROWS = 1000


@dataclass(frozen=True)
class Section:
    """A heading, and whichever of a note, figures, a table and a listing stand under it."""

    heading: str
    note: str = ""
    table: pd.DataFrame | None = None
    figures: list[Any] = field(default_factory=list)
    code: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """A page, which shows itself in a notebook."""

    title: str
    facts: dict[str, Any]
    sections: list[Section]

    def html(self) -> str:
        """The whole page, with Plotly inside it."""
        source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        template: jinja2.Template = jinja2.Template(source, autoescape=True)
        helpers = {"as_table": as_html, "unescape": unescape}
        return template.render(vars(self), plotly=get_plotlyjs(), **helpers)

    def save(self, path: str | PathLike[str]) -> None:
        """Write `html()`."""
        with eda.replacing(path) as file:
            file.write(self.html().encode())

    def save_for_paper(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the figures as PDF and SVG and the tables as LaTeX, and give the files."""
        from edacore_lab.reports.paper import write_for_paper

        return write_for_paper(self.sections, Path(folder))

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 800px"'
        return f'<iframe {frame} srcdoc="{escape(self.html())}"></iframe>'
