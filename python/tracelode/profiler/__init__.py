"""Profile a Python program. It stands in for Proton: `import tracelode.profiler as proton`."""

from . import context, data
from ._requests import Activity, Level, Request, Tensor, Tracer
from ._scopes import Scope, cpu_timed_scope, enter_scope, enter_state, exit_scope, exit_state, scope, state
from ._sessions import (
    DEFAULT_PROFILE_NAME,
    LossWarning,
    SessionLosses,
    activate,
    deactivate,
    finalize,
    losses,
    profile,
    start,
)

__all__ = [
    "DEFAULT_PROFILE_NAME",
    "Activity",
    "Level",
    "LossWarning",
    "Request",
    "Scope",
    "SessionLosses",
    "Tensor",
    "Tracer",
    "activate",
    "context",
    "cpu_timed_scope",
    "data",
    "deactivate",
    "enter_scope",
    "enter_state",
    "exit_scope",
    "exit_state",
    "finalize",
    "losses",
    "profile",
    "scope",
    "start",
    "state",
]
