"""Help, suggestions and exit statuses."""

import re
import subprocess

import pytest
from helpers import EXAMPLES, HANG_SECONDS, ask, command, environment, run, span


def test_ways_to_ask_for_help():
    assert run("help", "top").out == run("-h", "top").out == run("top", "--help").out
    assert run(status=2).out == run("--help").out
    assert re.fullmatch(r"tracelode \d+\.\d+\.\d+\n", run("--version").out)


def test_options_may_stand_anywhere(write):
    path = write([span("a", 1, 1)])
    expected = run("top", path, "--by", "cat")
    assert run("--by=cat", "-j", 2, "top", path) == run("top", "-j2", "--by", "cat", path) == expected


def test_paths_that_look_like_something_else(write, tmp_path):
    for name in ("--odd", "tpo", "help"):
        write([span("found", 1, 1)], name)
    for words in ["top", "--", "--odd"], ["tpo"], ["top", "help"]:
        assert "found" in run(*words, cwd=tmp_path).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tpo x", "did you mean 'top'?"),
        ("stat x", "did you mean 'stats'?"),
        ("top x --wehre a", "did you mean '--where'?"),
        ("top x -limit 5", "did you mean '--limit'?"),
        ("top x --format jsno", "did you mean 'json'?"),
        ("top x --format xml", "csv, json, markdown, html, lami or svg"),
        ("top x --per-file", "top has no option --per-file"),
        ("top x --limit", "needs a value"),
        ("top x --strict=yes", "takes no value"),
        ("top", "give a trace"),
    ],
)
def test_wrong_usage(line, message):
    result = run(*line.split(), status=2)
    assert message in result.err
    assert not result.out


@pytest.mark.parametrize(
    ("line", "asked"),
    [("tpo x", ""), ("gpu x --top", "gpu "), ("record", "record "), ("study run", "study run ")],
)
def test_wrong_usage_points_to_the_help_of_its_command(line, asked):
    assert run(*line.split(), status=2).err.endswith(f"Try 'tracelode {asked}--help'.\n")


@pytest.mark.parametrize(
    ("name", "path", "heading", "column"),
    [
        ("top", "traces", "p99:asc", "p99_ns:asc"),
        ("events", "traces", "dur", "dur_ns"),
        ("io", "traces", "read", "read_bytes"),
        ("sched", "kernel", "max", "max_ns"),
        ("timers", "runs/384.log", "imbalance:asc", "imbalance_s:asc"),
    ],
)
def test_sort_takes_the_heading_that_the_screen_shows(name, path, heading, column):
    by_heading = run(name, EXAMPLES / path, "--sort", heading)
    assert by_heading == run(name, EXAMPLES / path, "--sort", column) != run(name, EXAMPLES / path)


def test_limit_holds_for_the_slowest_requests_unless_they_have_their_own():
    words = ("requests", EXAMPLES / "server.json", "--limit", 2)
    assert len(ask(*words).table("request_slowest")) == 2
    assert len(ask(*words, "--slowest", 3).table("request_slowest")) == 3


def test_a_reader_that_leaves_is_no_failure(write):
    path = write([span("a", i, 1) for i in range(20000)])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command("events", path), env=environment(), **pipes) as process:
        assert process.stdout.readline() == b"Events\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(HANG_SECONDS)) == (b"", 0)


@pytest.mark.parametrize("words", [["top", EXAMPLES / "traces"], ["--help"], ["--version"]])
def test_a_full_disk_is_a_failure(words):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            command(*words), stdout=full, stderr=subprocess.PIPE, env=environment(), check=False
        )
    assert (done.returncode, done.stderr) == (
        1,
        b"tracelode: cannot write the output: No space left on device\n",
    )


def test_short_options():
    assert run("-V").out == run("--version").out
    assert "no option '-n'" in run("top", "-n", 3, status=2).err


def test_a_wrong_verb_points_to_its_commands_help():
    assert "tracelode study --help" in run("study", "local.yaml", status=2).err
