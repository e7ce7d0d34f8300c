from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _display
from ._errors import Notice
from ._query import Query, Reading
from ._table import Table, Tabular, check_request

if TYPE_CHECKING:
    import pandas

BATCH_ROWS = 65536


class Events(Tabular):
    """A question for events. Each use reads the trace anew, and holds one batch at a time.

    Iterating gives a dictionary for each event. `notices` are those of the latest use.
    """

    def __init__(self, query: Query, paths: Callable[[], list[bytes]]) -> None:
        self._query = query
        self._paths = paths  # fails once the trace is closed
        self._begun: dict[str, Reading] = {}  # to learn the columns; one thread can take it from here
        self.notices: list[Notice] = []

    def _run(self, format: str) -> Reading:
        return self._query._replace(paths=self._paths()).run(format)

    def _start(self, format: str) -> Reading:
        self._paths()
        reading = self._begun.pop("unread", None) or self._run(format)
        self.notices = reading.notices
        reading.warn()
        return reading

    @staticmethod
    def _next_table(reading: Reading, rows: int | None) -> Table:
        frame = reading.result.next_frame(rows)
        assert frame is not None, "a listing has at least one page"
        return Table(frame)

    @cached_property
    def _head(self) -> Table:
        """DuckDB asks for the columns before the rows, and one reading serves both."""
        reading = self._run("arrow")
        head = self._next_table(reading, 0)
        self._begun["unread"] = reading
        return head

    @property
    def columns(self) -> list[str]:  # type: ignore[override]
        return self._head.columns

    def __iter__(self) -> Iterator[dict[str, Any]]:
        reading = self._start("json")
        for rows in iter(reading.result.next_rows, None):
            yield from rows
            self._paths()
        reading.warn()

    def batches(self, rows: int = BATCH_ROWS) -> Iterator[Table]:
        """Tables of about so many rows, and at least a thousand, all with the same types."""
        if operator.index(rows) < 1:
            raise ValueError(f"rows must be 1 or more, not {rows}")
        reading = self._start("arrow")
        for frame in iter(lambda: reading.result.next_frame(rows), None):
            if table := Table(frame):
                yield table
            self._paths()
        reading.warn()

    def head(self, rows: int = 10) -> Table:
        if operator.index(rows) < 1:
            raise ValueError(f"rows must be 1 or more, not {rows}")
        limit = min(rows, int(dict(self._query.settings).get("limit") or 0) or rows)
        query = self._query._replace(settings=[*self._query.settings, ("limit", b"%d" % limit)])
        return Events(query, self._paths).collect()

    def collect(self) -> Table:
        """All of them, in memory."""
        reading = self._start("arrow")
        table = self._next_table(reading, None)
        reading.warn()
        return table

    def to_pandas(self) -> pandas.DataFrame:
        return self.collect().to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if requested_schema is not None:
            check_request(requested_schema, self.columns)
        reading = self._start("arrow")
        return reading.result.stream(reading.warn)

    def __arrow_c_schema__(self) -> object:
        return self._head.__arrow_c_schema__()

    def __repr__(self) -> str:
        options = "".join(f" {name}={os.fsdecode(value or b'')!r}" for name, value in self._query.settings)
        return f"<tracelode.Events{options}>"

    def _repr_html_(self) -> str:
        start = self.head(_display.MOST_ROWS + 1)
        return start._sheet(has_more=len(start) > _display.MOST_ROWS).html()
