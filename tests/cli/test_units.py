"""A time without a unit is read as each option has it, and never in silence."""

import pytest
from helpers import EXAMPLES, ask, span

KERNEL = EXAMPLES / "kernel"


def doubts(*words):
    return [notice["message"] for notice in ask(*words).notices if notice["kind"] == "ambiguous"]


@pytest.mark.parametrize(
    ("command", "option", "bare", "spelt"),
    [
        ("syscalls", "--min", "5", "5us"),
        ("syscalls", "--refresh", "0.5", "0.5s"),
        ("top", "--shift", "-2", "-2s"),
        ("top", "--end", "+0.01", "+0.01s"),
    ],
)
def test_a_bare_duration_says_how_it_is_read(command, option, bare, spelt):
    answers = [ask(command, KERNEL, option, value) for value in (bare, spelt)]
    assert answers[0].tables == answers[1].tables
    assert answers[0].notice("no unit")["message"].endswith(f"is read as {spelt}")
    assert "ambiguous" not in answers[1].kinds


def test_what_cannot_be_mistaken_has_no_notice():
    assert not doubts("mem", KERNEL, "--min", 2)
    assert not doubts("syscalls", KERNEL, "--min", 0, "--where", "dur > 0 && tid > 1 && dur < 1s")
    assert not doubts("syscalls", KERNEL, "--min", 5, "--lttng-tables")


def test_a_filter_says_that_its_bare_duration_is_nanoseconds(write):
    answer = ask("top", write([span("a", 0, 5)]), "--where", "dur > 100")
    assert (answer.row["count"], answer.notice("read as ns")["kind"]) == (1, "ambiguous")


@pytest.mark.parametrize("command", ["overview", "top", "cpu"])
def test_microseconds_that_are_taken_for_a_begin_are_noticed(command):
    start = ask("stats", KERNEL).row["begin_ns"]
    assert "long before the trace" in doubts(command, KERNEL, "--begin", start // 1000)[0]
    assert not doubts(command, KERNEL, "--begin", start - 10**9)
