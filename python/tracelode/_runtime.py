from __future__ import annotations

import operator

from . import _core


class Runtime:
    """Threads that calls share. A call works on its own thread too, and borrows up to `threads` - 1 more.

    0 asks for a thread for each processor. Threads start when they are needed and end when they are idle.
    """

    def __init__(self, threads: int = 0) -> None:
        if operator.index(threads) < 0:
            raise ValueError(f"threads must be 0 or more, not {threads}")
        self._pool: _core.Pool | None = _core.Pool(threads)
        self._threads = self._pool.threads()

    @property
    def threads(self) -> int:
        return self._threads

    def shutdown(self) -> None:
        """Refuses further calls. Those under way go on."""
        self._pool = None

    def __enter__(self) -> Runtime:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()

    def __reduce__(self) -> tuple[type[Runtime], tuple[int]]:
        return Runtime, (self._threads,)

    def __repr__(self) -> str:
        return f"Runtime(threads={self._threads})"


_default: Runtime | None = None


def get_default_runtime() -> Runtime:
    """The runtime of calls that name none. It is made anew if it was shut down."""
    global _default
    if _default is None or _default._pool is None:
        _default = Runtime()
    return _default


def set_default_runtime(runtime: Runtime | None) -> None:
    """None goes back to a thread for each processor."""
    global _default
    _default = checked(runtime)


def checked(runtime: object) -> Runtime | None:
    if runtime is None or isinstance(runtime, Runtime):
        return runtime
    raise TypeError(f"runtime must be a Runtime or None, not {type(runtime).__name__}")


def pool_of(runtime: Runtime | None) -> _core.Pool:
    pool = (runtime or get_default_runtime())._pool
    if pool is None:
        raise RuntimeError("the runtime was shut down")
    return pool
