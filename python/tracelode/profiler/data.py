"""Phases: a session is a series of separate profiles.

The session None, which `start` gives when profiling is off, is no error. An unknown session, and a phase that
was cleared or is yet to come, are an IndexError.
"""

import json
from typing import Any

from .. import _core
from ._sessions import check_choice


def get(session: int | None = 0, phase: int = 0) -> Any:
    """The phase so far, as the parsed JSON of a Hatchet file."""
    if session is None:
        return None
    check_choice(session, "read")
    return json.loads(_core.phase_get(session, phase, "hatchet"))


def get_msgpack(session: int | None = 0, phase: int = 0) -> bytes | None:
    if session is None:
        return None
    check_choice(session, "read")
    return _core.phase_get(session, phase, "hatchet_msgpack")


def advance_phase(session: int | None = 0) -> int | None:
    """Begins the next phase, and gives its number."""
    if session is None:
        return None
    check_choice(session, "advanced")
    return _core.phase_advance(session)


def is_phase_complete(session: int | None = 0, phase: int = 0) -> bool:
    """Whether it is over, and all the work that was launched in it has arrived."""
    if session is None:
        return False
    check_choice(session, "asked")
    return _core.phase_is_complete(session, phase)


def clear(session: int | None = 0, phase: int = 0, clear_up_to_phase: bool = False) -> None:
    """Drops the phase, or all up to it. The current one starts again, empty."""
    if session is not None:
        check_choice(session, "cleared")
        _core.phase_clear(session, phase, clear_up_to_phase)
