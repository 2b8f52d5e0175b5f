"""Compiling Python functions to machine code."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache

from treerules.messages import _, notices

F = TypeVar("F", bound=Callable[..., Any])

# One element of a structured array. Kernels use its fields as attributes.
StructuredItem = Any

# Leaving out wrappers that nothing calls shortens compiling.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}


def kernel(function: F) -> F:
    """Compiles with numba on first use, caches the result on disk, and releases the GIL."""
    dispatcher: Any = njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # No folder can be written, so each run compiles for itself.
        dispatcher._cache = _OptionalCache(function)  # type: ignore[no-untyped-call]
    return cast(F, dispatcher)


class _OptionalCache(FunctionCache):
    """numba's own cache stops the program if one of its files is damaged, or if the disk is full."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)  # type: ignore[no-untyped-call]
        except (OSError, EOFError, UnpicklingError):
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(signature, compiled)  # type: ignore[no-untyped-call]


def inlined(function: F) -> F:
    """A helper that only kernels call, and that is compiled into them."""
    return cast(F, njit(function, **_OPTIONS, **_INLINED))


class _Announcer(event.Listener):
    """Explains the pause of the first run."""

    announced = False

    def on_start(self, event: Any) -> None:
        if not self.announced and event.data["dispatcher"].__module__.startswith("treerules."):
            self.announced = True
            notices.info(_("compiling for this machine; this takes some seconds, and happens once"))

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]
