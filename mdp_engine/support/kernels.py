"""Loops written once, in plain Python, and compiled by Numba only when the work pays for it.

Both ways do the same operations in the same order, so they give the same doubles. Write kernels in
what both accept, and start sums at `0`: one `0.0` would turn fractions into floats. Take no
random generator and return only plain numbers: converting anything else runs Python code inside Numba,
which crashes if Ctrl-C is pending. Of NumPy call only `empty` and `zeros`: Numba compiles each function
that it meets afresh, and `np.diff` alone takes it as long as four kernels.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

import numpy as np

from mdp_engine.support.threads import interruptible

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Function = TypeVar("Function", bound=Callable[..., Any])

# Work counts inner-loop steps, of about 0.4 microseconds each when interpreted. Interpreting until it
# has cost as much as loading would is never more than twice as slow as knowing the future.
_COST_OF_NUMBA = 800_000
_COST_OF_A_KERNEL = 10_000
_COST_OF_A_CALL = 50  # Otherwise a tiny kernel would be interpreted hundreds of times.
_WORK_OF_A_MOMENT = 100_000_000

A_CACHE_LINE = 8
"""In doubles."""
LEAD = 4
"""How far to prefetch: so many states take about as long to visit as a read from memory takes to arrive."""

_helpers: dict[Callable[..., Any], bool] = {}
"""Whether each makes arrays."""
_may_compile = ContextVar("may_compile", default=True)


@contextmanager
def without_compiling() -> Iterator[None]:
    """For many tiny solves, whose work would add up to compiling every kernel that any of them uses."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


def helper(function: Function) -> Function:
    """Mark a plain function that kernels call, so that it is compiled into them. It may not make arrays."""
    _helpers[function] = False
    return function


def allocating_helper(function: Function) -> Function:
    """A helper that may make arrays, at the cost of counting references to all that it is given."""
    _helpers[function] = True
    return function


@helper
def prefetch(array: Any, index: Any) -> None:
    """Compiled, it starts to bring that element into the cache, and does not wait. Any index is safe."""


class Kernel(Generic[Arguments, Returned]):
    """Decorates a loop. `loop.sized(work)(...)` runs it whichever way is quicker for that much work."""

    always: ClassVar[bool | None] = None
    """Set by tests, to compile every kernel or none."""
    _interpreted_by_all: ClassVar[int] = 0
    _foretells_others: ClassVar[bool] = True

    def __init__(self, function: Callable[Arguments, Returned]) -> None:
        self.plain = function
        self._interpreted = 0
        self._compiled: Callable[Arguments, Returned] | None = None

    def sized(self, work: int, exact: bool = False) -> Callable[Arguments, Returned]:
        """The function to call for about `work` steps. Compiled, it releases the GIL."""
        if exact or Kernel.always is False:
            return self._interpret
        if self._compiled is None:
            if not (Kernel.always or (_may_compile.get() and self._pays(int(work)))):
                return self._interpret
            self._compiled = _compile(self.plain)
        return interruptible(self._compiled) if work > _WORK_OF_A_MOMENT else self._compiled

    def _pays(self, work: int) -> bool:
        self._interpreted += work + _COST_OF_A_CALL
        Kernel._interpreted_by_all += (work + _COST_OF_A_CALL) * self._foretells_others
        in_all = max(Kernel._interpreted_by_all, self._interpreted)
        return in_all > _COST_OF_NUMBA and self._interpreted > _COST_OF_A_KERNEL

    def _interpret(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        # Compiled code meets infinities in silence, and so must this.
        with np.errstate(all="ignore"):
            return self.plain(*arguments, **keywords)


class SamplingKernel(Kernel[Arguments, Returned]):
    """Its work is no reason to compile the others: a tiny world may be played for a million steps."""

    _foretells_others = False


def _compile(function: Any) -> Any:
    import numba

    from mdp_engine.support.kernel_cache import cache_of

    for called in tuple(_helpers):
        _register(called)
    # Numba's cache goes by the kernel's name, and notices edits to its own file only. So the name carries
    # the whole package's source and, to tell closures apart, the modules of the helpers that they enclose.
    enclosed = [cell.cell_contents.__module__ for cell in function.__closure__ or ()]
    digest = hashlib.sha256(_package_digest() + repr(enclosed).encode())
    function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:8]}"
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled._cache = cache_of(function)  # What `cache=True` does, with a cache of our own.
    return compiled


@cache
def _package_digest() -> bytes:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).digest()


@cache
def _register(function: Callable[..., object]) -> None:
    from numba.extending import overload

    from mdp_engine.support.prefetching import llvm_prefetch

    def compiled_prefetch(array: Any, index: Any) -> None:
        llvm_prefetch(array, index)

    body = compiled_prefetch if function is prefetch else function
    # Counting references to every array of a tuple, on every call, can cost ten times the call itself.
    options = {"error_model": "numpy", "forceinline": True, "_nrt": _helpers[function]}
    overload(function, jit_options=options, strict=False)(lambda *arguments, **keywords: body)
