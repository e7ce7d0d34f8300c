"""Scopes and states. `scope` itself is written in C."""

import functools
import itertools
import threading
from collections.abc import Mapping
from typing import Any, cast

from .. import _core
from .._core import Scope as Scope
from .._core import scope as scope
from . import _triton
from ._sessions import Function, sessions


class _Thread(threading.local):
    def __init__(self) -> None:
        self.entered: list[tuple[int, Scope]] = []


_thread = _Thread()
_ids = itertools.count()


def decorate(template: Scope, function: Function) -> Function:
    """Each call has a scope of its own, since calls may nest or run side by side."""
    name, metrics = template.name, template.metrics

    @functools.wraps(function)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        with scope(name, metrics) if metrics else scope(name):
            return function(*args, **kwargs)

    return cast(Function, scoped)


class cpu_timed_scope(Scope):
    """Proton's name for a scope that is timed. All of ours are."""

    __slots__ = ()

    def __init__(self, name: str, metrics: Mapping[str, Any] | None = None) -> None:
        if metrics and "cpu_time" in metrics:
            raise ValueError("the metric 'cpu_time' is reserved for the scope's own time")
        super().__init__(name, metrics)


def enter_scope(name: str, *, metrics: Mapping[str, Any] | None = None) -> int | None:
    """Gives the scope's id, or None if profiling is off."""
    if not sessions:
        return None
    _thread.entered.append((next(_ids), scope(name, metrics).__enter__()))
    return _thread.entered[-1][0]


def exit_scope(name: str | None = None, *, metrics: Mapping[str, Any] | None = None) -> int | None:
    """Ends the thread's latest scope of enter_scope, and gives its id."""
    if not sessions:
        return None
    if not _thread.entered:
        raise IndexError("this thread has entered no scope")
    number, latest = _thread.entered[-1]
    if name and name != latest.name:
        raise ValueError(f"Scope name mismatch: the open scope is {latest.name!r}, not {name!r}")
    try:
        _core.add_metrics(metrics)
    finally:
        _thread.entered.pop()
        latest.__exit__()
    return number


def enter_state(name: str) -> None:
    _core.set_state(name)
    _triton.thread.state = name


def exit_state() -> None:
    _core.set_state(None)
    _triton.thread.state = None


class state:
    """The thread's one label, which comes last in the path of its metrics and kernels."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> "state":
        if sessions:
            enter_state(self.name)
        return self

    def __exit__(self, *exception: object) -> None:
        exit_state()

    def __call__(self, func: Function) -> Function:
        @functools.wraps(func)
        def stated(*args: Any, **kwargs: Any) -> Any:
            with self:
                return func(*args, **kwargs)

        return cast(Function, stated)
