"""Bloom filters that are fast and cannot quietly go wrong.

>>> seen = Filter(capacity=1_000_000, rate=0.01)
>>> seen.update(["a", "b"])
>>> seen.contains_many(["b", "c"])
[True, False]
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from . import _native
from ._native import Filter, View, __version__

__all__ = ["Filter", "Stats", "View", "__version__", "edit"]


class Stats(NamedTuple):
    """A filter's present state."""

    estimated_keys: int
    """The same as len."""
    rate: float
    """The rate promised."""
    estimated_rate: float
    """The rate now, worked out from the bits."""
    fill: float
    """The share of bits that are set. A full layer is near one half."""
    layers: int
    """The layers in all. A filter adds one each time that it grows."""
    bytes: int
    """The memory that the layers take."""
    removed: int
    """The removed keys that are remembered."""
    allowed: int
    """The entries on the allow-list."""
    needs_rebuild: bool
    """The same as Filter.needs_rebuild."""


@contextmanager
def edit(path: str | os.PathLike[str], *, timeout: float | None = None) -> Iterator[Filter]:
    """Loads a filter for a with block, and saves it unless the block raises.

    It holds the lock that the command line takes, so writers take turns and none loses another's
    keys. It waits for that lock, and after timeout seconds raises BlockingIOError.
    """
    lock = _wait_for_lock(path, timeout)
    try:
        loaded = Filter.open(path)
        yield loaded
        lock.save(loaded)
    finally:
        lock.release()


def _wait_for_lock(path: str | os.PathLike[str], timeout: float | None) -> _native.Lock:
    # A wait inside the system's lock could neither time out nor hear Ctrl-C.
    began = time.monotonic()
    while True:
        try:
            return _native.Lock(path)
        except BlockingIOError:
            if timeout is not None and time.monotonic() - began >= timeout:
                raise
        time.sleep(0.01)
