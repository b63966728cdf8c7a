"""How functions, tasks and their answers travel between processes."""

import pickle
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import cloudpickle

from edacore.errors import ObjectiveError
from edacore.execution.reseeding import reseed

Function = Callable[[Any], Any]


class Answer(NamedTuple):
    """What a task returned, or else why it did not."""

    result: Any = None
    error: BaseException | None = None


class WorkerDied(Exception):
    """The process that had a task ended without an answer."""


def pack(value: Any) -> bytes:
    """`value` as bytes for another process. Lambdas and closures travel too."""
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise unsendable(error) from error


def unsendable(error: BaseException) -> ObjectiveError:
    """The error to raise when packing or unpacking the function failed with `error`."""
    return ObjectiveError(f"the objective cannot be sent to a worker: {error}")


def answer(function: Function, packed_items: bytes) -> bytes:
    """In a worker: the packed `Answer` of `function` to these items."""
    try:
        items = pickle.loads(packed_items)
        reseed(items)
        return pack(Answer(function(items)))
    except BaseException as error:
        return pack(Answer(error=sendable(error)))
    finally:
        with suppress(ValueError, OSError):  # the task may have closed the stream
            print(end="", flush=True)  # a busy worker ends by being killed


def sendable(error: BaseException) -> BaseException:
    """The error in a form that can travel to another process, with its traceback as a note."""
    text = "".join(traceback.format_exception(error))
    try:
        copy: BaseException = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the worker:\n{text}")
    return copy
