import statistics

import pytest
from helpers import ask, mark, span


def test_every_figure(write):
    events = [span("a", 100.5, 10), span("b", 90, 500, cat="io", tid=2), mark("C", "a", 95, pid=2)]
    path = write([*events, mark("M", "process_name", 0, pid=9)])
    expected = {
        "file_path": str(path),
        "total_events": 3,
        "num_chunks": 0,
        "num_categories": 2,
        "num_unique_names": 2,
        "num_pid_tids": 3,
        "min_timestamp_us": 90,
        "max_timestamp_us": 590,
        "time_span_seconds": 0.0005,
        "duration_mean_us": 170,
        "duration_stddev_us": pytest.approx(statistics.stdev([10, 500, 0])),
        "begin_ns": 90000,
        "end_ns": 590000,
        "skipped_records": 0,
        "discarded_events": 0,
        "lost_packets": 0,
    }
    row = ask("stats", path).row
    assert {key: row[key] for key in expected} == expected


def test_no_events_have_no_time_range(write):
    assert ask("stats", write([])).column("total_events", "begin_ns", "time_span_seconds") == [(0, None, 0)]


def test_files_are_summed_or_listed(write):
    paths = [write([span("a", 1, 1)], "a"), write([span("a", 5, 1), span("b", 7, 1)], "b"), write([], "c")]
    assert ask("stats", *paths).column("total_events", "num_unique_names", "num_files") == [(3, 2, 3)]
    answer = ask("stats", *paths, "--per-file", "--sort", "total_events")
    assert answer.column("total_events", "begin_ns") == [(2, 5000), (1, 1000), (0, None)]


def test_a_profile_has_no_durations_rather_than_zeros(write):
    region = {"frame": {"name": "f"}, "metrics": {"time (ns)": 5}, "children": []}
    row = ask("stats", write([{"frame": {"name": "ROOT"}, "metrics": {}, "children": [region]}])).row
    assert row["total_events"] == 1
    assert row["time_span_seconds"] is row["duration_mean_us"] is row["duration_stddev_us"] is None
