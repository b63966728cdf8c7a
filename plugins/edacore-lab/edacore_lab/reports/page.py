"""One HTML page that needs nothing else."""

from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from itertools import count
from os import PathLike
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

import edacore as eda
from edacore_lab.study.statistics import html_table

_PLOTLY_CONFIG = {"displaylogo": False, "showSendToCloud": False, "responsive": True}


@dataclass(frozen=True)
class Section:
    """A heading, and whichever of a note, a table, figures and a listing stand under it."""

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
        numbers = count()

        def as_html(figure: Any) -> Any:
            return figure.to_html(
                _PLOTLY_CONFIG,
                auto_play=False,
                include_plotlyjs=False,
                full_html=False,
                div_id=f"figure-{next(numbers)}",
                validate=False,
            )

        source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        template: jinja2.Template = jinja2.Template(source, autoescape=True)
        return template.render(
            vars(self), plotly=get_plotlyjs(), as_html=as_html, as_table=html_table
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write `html()`."""
        with eda.replacing(path) as file:
            file.write(self.html().encode())

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 800px"'
        return f'<iframe {frame} srcdoc="{escape(self.html())}"></iframe>'
