"""Runs kernels on a thread pool. Unlike OpenMP it survives a fork, and lets Ctrl-C through."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any

import numba
from threadpoolctl import ThreadpoolController

# Waking a thread takes tens of microseconds, so less work than this stays on the caller's.
_WORTH_SHARING_NS = 150_000
_LONGEST_PIECE_NS = 50_000_000

_thread_limit: ContextVar[int | None] = ContextVar("_thread_limit", default=None)


def thread_count() -> int:
    """The run's `threads`, whose default is `NUMBA_NUM_THREADS` or else the usable cores."""
    return _thread_limit.get() or int(numba.config.NUMBA_NUM_THREADS)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Inside, kernels and BLAS use at most this many threads."""
    token = _thread_limit.set(threads)
    limited = threads or "NUMBA_NUM_THREADS" in os.environ
    try:
        with _blas_threads(thread_count()) if limited else nullcontext():
            yield
    finally:
        _thread_limit.reset(token)


def parallel_for(kernel: Callable[..., Any], count: int, *args: Any, item_ns: float) -> None:
    """Call `kernel(start, stop, *args)` over pieces that cover `range(count)`.

    `item_ns` is a rough guess at one item's time. What the kernel computes for an item must not
    depend on the pieces.
    """
    total_ns = count * item_ns
    if total_ns < _WORTH_SHARING_NS:
        kernel(0, count, *args)
        return
    threads = min(thread_count(), count, int(2 * total_ns / _WORTH_SHARING_NS))
    # More pieces than threads, so that a helper that wakes late leaves its share to the others.
    piece_count = min(count, max(3 * threads - 2, int(total_ns / _LONGEST_PIECE_NS) + 1))
    bounds = [count * piece // piece_count for piece in range(piece_count + 1)]
    pieces = pairwise(bounds)
    helpers = [_pool().submit(_work, kernel, pieces, args) for _ in range(threads - 1)]
    try:
        _work(kernel, pieces, args)
    finally:
        list(pieces)  # after an error or Ctrl-C, leave the helpers nothing more to start
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def _work(kernel: Callable[..., Any], pieces: Iterator[tuple[int, int]], args: Any) -> None:
    for start, stop in pieces:
        kernel(start, stop, *args)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="edacore")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def single_blas_thread() -> AbstractContextManager[Any]:
    """Wrap calls of BLAS or LAPACK in this: their rounding depends on the number of threads."""
    return _blas_threads(1)


def _blas_threads(count: int) -> AbstractContextManager[Any]:
    # Looking is far quicker than setting and restoring, and ask/tell comes here for each batch.
    if all(library.num_threads == count for library in _blas().lib_controllers):
        return nullcontext()
    limit: AbstractContextManager[Any] = _blas().limit(limits=count)
    return limit


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")
