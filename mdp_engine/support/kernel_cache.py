"""Numba's cache of compiled kernels, made so that no state of the disk can stop a solve or change its result.

Importing this imports Numba.
"""

import hashlib
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from numba.core import caching, serialize
from numba.core.runtime import rtsys

_EVERY_TIME = "every time, until NUMBA_CACHE_DIR names a folder that you can write to"


def cache_of(function: Callable[..., object]) -> Any:
    try:
        return _Cache(function)
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        return _NoCache()


class _WithChecksum(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Machine code with a few wrong bytes would still load, and then crash or miscalculate."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        data = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(data).digest(), data

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, data = stored
        if hashlib.sha256(data).digest() != checksum:
            raise pickle.UnpicklingError("the checksum does not match")
        return super().rebuild(context, pickle.loads(data))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _WithChecksum

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None to have it compiled.

        Numba's own would first import all that it can compile, which takes longer than the rest of loading.
        """
        rtsys.initialize(context)
        try:
            compiled = self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            compiled = None
            with suppress(OSError):
                self.flush()
        if compiled is None:
            _say_once(
                "Compiling loops that no run has needed yet: some seconds. They are kept for later runs."
            )
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # The disk is full, or a damaged index could not be replaced.
            _say_once(f"The compiled loops cannot be saved, so they will be compiled {_EVERY_TIME}.")


class _NoCache(caching.NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> None:
        _say_once(f"Compiling the engine's loops for this machine: a few seconds, {_EVERY_TIME}.")


@cache
def _say_once(message: str) -> None:
    logging.getLogger("mdp_engine").warning(message)
