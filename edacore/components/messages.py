"""Turns validation failures into one short message with the config path."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from edacore.errors import ConfigError, Unfit, unknown


class _UnknownKey(ValueError):
    def __init__(self, key: str, known: Iterable[str]) -> None:
        super().__init__(unknown("key", key, known))
        self.key = key


def refuse_unknown_keys(table: Mapping[str, Any], known: Iterable[str]) -> None:
    """Raise an error that `at` reports with the nearest known key."""
    for key in table:
        if key not in known:
            raise _UnknownKey(key, known)


def explain(error: ValidationError, root: str) -> ConfigError:
    """The most telling of pydantic's faults, under its path from `root`."""
    faults = error.errors()
    # A union reports each of its branches; ours, or a bound, says more than a type mismatch.
    fault = next((f for f in faults if not f["type"].endswith(("_type", "_parsing"))), faults[0])
    path = [step for step in fault["loc"] if not _is_branch_label(step)]
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, _UnknownKey):
        path.append(cause.key)
    if cause is not None:
        message = str(cause)
    elif fault["type"] == "missing":
        message = "this key is required"
    else:
        wording = fault["msg"].removeprefix("Input ")
        message = f"{wording[0].lower()}{wording[1:]}, not {_brief(fault['input'])}"
    where = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path)
    return ConfigError(f"{root}{where}: {message}".lstrip(".: "))


@contextmanager
def at(path: str) -> Iterator[None]:
    """Report what goes wrong inside as a fault of this config path."""
    try:
        yield
    except ValidationError as error:
        raise explain(error, path) from None
    except _UnknownKey as error:
        raise ConfigError(f"{path}.{error.key}: {error}".lstrip(".")) from None
    except (ConfigError, Unfit) as error:
        raise ConfigError(f"{path}: {error}" if path else str(error)) from error.__cause__


def _is_branch_label(step: str | int) -> bool:
    labels = ("int", "float", "str", "bool", "callable")
    return isinstance(step, str) and (step in labels or "[" in step or "constrained-" in step)


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
