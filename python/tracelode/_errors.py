"""What the library's errors and notices become."""

from __future__ import annotations

import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._table import Answer

WARNINGS_OF_A_KIND = 5


class Error(Exception):
    """The base of this package's exceptions."""


class UsageError(Error, ValueError):
    """An option's value or an expression is wrong."""


class InputError(Error, OSError, ValueError):
    """A path holds nothing that the command can read."""


class DamageError(InputError):
    """The input is damaged or has losses, and `strict` is set."""


class LimitError(InputError):
    """The input passes a stated limit."""


class ResourceError(Error, OSError):
    """The system refused something, such as room for a file."""


class FailedAnswerError(Error):
    """The answer is whole, and tells of a failure, such as a study's failed run."""

    answer: Answer


class ThresholdError(FailedAnswerError):
    """`diff` found a change above `fail_above`."""


class Notice(NamedTuple):
    """Something that could not be read, or that bears on the answer."""

    kind: str
    path: str | None
    offset: int | None  # of the first case, in uncompressed bytes
    count: int  # type: ignore[assignment]
    message: str

    def __str__(self) -> str:
        details = [f"{self.count} times"] if self.count > 1 else []
        if self.offset is not None:
            details.append(f"{'first ' if details else ''}at byte {self.offset}")
        text = ": ".join(filter(None, [self.kind, self.path, self.message]))
        return printable(f"{text} ({', '.join(details)})" if details else text)


class TraceWarning(UserWarning):
    """A notice. Its text starts with the notice's kind, which a filter can match."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)
        self.notice = notice


# Tracebacks then give the public names.
for _class in (
    Error,
    UsageError,
    InputError,
    DamageError,
    LimitError,
    ResourceError,
    FailedAnswerError,
    ThresholdError,
):
    _class.__module__ = "tracelode"


def printable(text: str) -> str:
    """So that a terminal shows text from a trace, and does not obey it."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def warn(notices: Iterable[Notice]) -> None:
    """The warnings point at the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        level, frame = level + 1, frame.f_back
    seen: Counter[str] = Counter()
    for notice in notices:
        seen[notice.kind] += 1
        if seen[notice.kind] <= WARNINGS_OF_A_KIND:
            warnings.warn(TraceWarning(notice), stacklevel=level)
    for kind, count in seen.items():
        if count > WARNINGS_OF_A_KIND:
            rest = f"and {count - WARNINGS_OF_A_KIND} more like these; the answer's notices has them all"
            warnings.warn(TraceWarning(Notice(kind, None, None, 1, rest)), stacklevel=level)
