"""Says what to install where an extra is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from edacore import EdaError


class MissingExtra(EdaError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around an import: if that fails, say which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name}; in edacore's source folder, run: "
            f'pip install "./plugins/edacore-lab[{extra}]"'
        ) from error
