"""Gives each worker's copy of a random generator a stream of its own."""

import gc
import random
import site
import sys
import sysconfig
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), "<frozen")
# Bound methods, through which `reseed` finds the generators behind `random` and `np.random`.
GLOBAL_GENERATORS = (random.random, np.random.random)


def reseed(root: Any) -> None:
    """Seed afresh every generator that `root` holds, or that the user's code in it can name."""
    seen, stack = {id(root)}, [root]
    while stack:
        held = stack.pop()
        if issubclass(type(held), random.Random):
            held.seed()
        elif issubclass(type(held), np.random.BitGenerator):
            held.state = type(held)().state
        elif issubclass(type(held), np.random.RandomState):  # it may hold a normal draw in reserve
            held.set_state(held.get_state(legacy=False) | {"has_gauss": 0})
        for part in filter(gc.is_tracked, _parts(held)):
            if id(part) not in seen:
                seen.add(id(part))
                stack.append(part)


def _parts(held: Any) -> list[Any]:
    """What `held` refers to, short of the globals of libraries and of edacore."""
    if type(held) is FunctionType:
        own = _is_users(held.__module__, held.__code__.co_filename)
        kept = [held.__closure__, held.__defaults__, held.__kwdefaults__, held.__dict__]
        return [*kept, held.__globals__ if own else None]
    if issubclass(type(held), type | ModuleType):
        name = held.__module__ if isinstance(held, type) else vars(held).get("__name__")
        file = getattr(sys.modules.get(str(name)), "__file__", None)
        if name != "__main__" and not _is_users(name, file):
            return []
    # A compiled function refers to all of numba, and to no generator.
    return [] if str(type(held).__module__).startswith("numba.") else gc.get_referents(held)


def _is_users(module: Any, file: str | None) -> bool:
    return not (file is None or file.startswith(_LIBRARIES) or str(module).startswith("edacore"))
