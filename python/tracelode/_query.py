"""One command on some paths: running it, and reading its result."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from . import _core
from ._commands import Setting
from ._errors import FailedAnswerError, Notice, UsageError, warn
from ._runtime import Runtime, pool_of
from ._table import Answer


class Reading:
    """A result, and the notices that it has given so far. It has one reader."""

    def __init__(self, result: _core.Result) -> None:
        self.result = result
        self.notices: list[Notice] = []

    def warn(self) -> None:
        new = [Notice(*notice) for notice in self.result.notices(len(self.notices))]
        self.notices += new
        warn(new)

    def answer(self) -> Answer:
        frames = list(iter(lambda: self.result.next_frame(None), None))
        self.warn()
        answer = Answer(frames, self.notices)
        failure = self.result.failure()
        if isinstance(failure, FailedAnswerError):
            failure.answer = answer
        if failure:
            raise failure
        return answer


class Query(NamedTuple):
    command: str
    paths: list[bytes]
    settings: list[Setting]
    runtime: Runtime | None = None

    def run(self, format: str = "json", on_message: Callable[[str], object] | None = None) -> Reading:
        pool = pool_of(self.runtime)
        return Reading(_core.run(self.command, self.paths, self.settings, pool, format, on_message))

    def glance(self) -> None:
        _core.glance(self.command, self.paths, self.settings, pool_of(self.runtime), "json", None)

    def _write(self, format: str, descriptor: int) -> Reading:
        reading = self.run(format)
        reading.result.write(format, descriptor)
        return reading

    def render(self, format: str) -> str:
        with tempfile.TemporaryFile() as file:
            self._write(format, file.fileno()).answer()
            file.seek(0)
            return file.read().decode()

    def save(self, format: str, path: str) -> None:
        """The file appears whole or not at all. A link is followed, and a device is written as it is."""
        if os.path.exists(path) and not stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "wb") as file:
                self._write(format, file.fileno()).answer()
            return
        final = os.path.realpath(path)
        if os.path.exists(final) and any(os.path.samefile(final, given) for given in self.paths):
            raise UsageError(f"{path} is an input, and is not written to")
        draft = f"{final}.{os.urandom(4).hex()}.part"
        try:
            with open(draft, "xb") as file:
                reading = self._write(format, file.fileno())
            os.replace(draft, final)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
        reading.answer()
