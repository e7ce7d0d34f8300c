"""Where the calling thread is."""

from .. import _core
from . import _frames
from ._sessions import sessions


def depth(session: int | None = 0) -> int | None:
    """The length of the thread's path in that session, or None if profiling is off."""
    if not sessions or session is None:
        return None
    if session not in sessions:
        raise IndexError(f"there is no session {session}")
    return len(_frames.frames()) if sessions[session].follows_calls else _core.scope_depth()
