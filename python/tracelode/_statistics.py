"""A trace's statistics, as dftracer-utils gives them."""

from __future__ import annotations

import os
from typing import Any, TypedDict, cast

from ._errors import Error
from ._query import Query
from ._runtime import Runtime, checked


class Statistics(TypedDict):
    file_path: Any
    total_events: int
    num_chunks: int
    num_categories: int
    num_unique_names: int
    num_pid_tids: int
    min_timestamp_us: int
    max_timestamp_us: int
    time_span_seconds: float
    duration_mean_us: float
    duration_stddev_us: float
    success: bool
    error_message: str


OF_NO_EVENTS = {
    "total_events": 0,
    "num_chunks": 0,
    "num_categories": 0,
    "num_unique_names": 0,
    "num_pid_tids": 0,
    "min_timestamp_us": 2**64 - 1,
    "max_timestamp_us": 0,
    "time_span_seconds": 0.0,
    "duration_mean_us": 0.0,
    "duration_stddev_us": 0.0,
}


class StatisticsAggregator:
    def __init__(self, runtime: Runtime | None = None) -> None:
        self._runtime = checked(runtime)

    def process(
        self, file_path: str | os.PathLike[str], index_dir: str | os.PathLike[str] = ""
    ) -> Statistics:
        """An index is used if there is one. If the file cannot be read, `success` is False."""
        path = os.fsencode(file_path)
        settings: list[tuple[str, bytes | None]] = (
            [("index-dir", os.fsencode(index_dir))] if index_dir else []
        )
        query = Query("stats", [b"./-" if path == b"-" else path], settings, self._runtime)
        try:
            row, reason = query.run().answer()[0], ""
        except Error as error:
            row, reason = {}, str(error)
        figures = {key: none if row.get(key) is None else row[key] for key, none in OF_NO_EVENTS.items()}
        outcome = {"success": not reason, "error_message": reason}
        return cast("Statistics", {"file_path": file_path, **figures, **outcome})

    __call__ = process


StatisticsAggregatorUtility = StatisticsAggregator
