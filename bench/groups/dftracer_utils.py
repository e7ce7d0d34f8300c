"""Indexing, statistics, a grouped query and export, beside the programs of dftracer-utils."""

import gzip
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.contenders import run, stats, timed, top
from bench.groups.index import build_index
from bench.peers import python_with
from bench.table import Measurement, Row, Setup, race
from bench.workloads import MANY_MEMBERS, MEMBER_BYTES, inputs, write_gzip

PEER = "dftracer-utils"
SELECTIONS = [("every event", "dur >= 0"), ("one name", 'name == "write"')]


@dataclass(frozen=True)
class Tools:
    programs: Path
    trace: Path  # alone in its folder
    index: Path

    def command(self, program: str, *options: str | Path) -> tuple[str | Path, ...]:
        return self.programs / program, "-d", self.trace.parent, "--index-dir", self.index, *options

    def build_index(self) -> Measurement:
        shutil.rmtree(self.index, ignore_errors=True)
        output, seconds, peak_mib = run(*self.command("dftracer_index"))
        return Measurement(seconds, peak_mib, int(output.split("Events processed:")[1].split()[0]))

    def stats(self) -> Measurement:
        output, seconds, peak_mib = run(*self.command("dftracer_stats", "--json"))
        return Measurement(seconds, peak_mib, sum(row["total_events"] for row in json.loads(output)))

    def grouped(self) -> Measurement:
        query = ("--group-by", "name", "--agg", "count,sum:dur,min:dur,max:dur,std:dur")
        output, seconds, peak_mib = run(*self.command("dftracer_view", *query))
        return Measurement(seconds, peak_mib, sum(json.loads(line)["count"] for line in output.splitlines()))

    def uncached(self, question: Callable[[], Measurement]) -> Measurement:
        """It keeps the answers to earlier questions beside its index."""
        shutil.rmtree(self.index / ".dftindex-cache", ignore_errors=True)
        return question()


@contextmanager
def tools_for(setup: Setup, path: Path) -> Iterator[Tools]:
    """Both sides read a gzip file of many members, as the tracer writes it.

    Given anything else, the peer makes such a copy itself and then counts the events of both.
    """
    programs = python_with(PEER, setup.folder).parent
    with TemporaryDirectory(dir=setup.folder) as scratch:
        trace = Path(scratch, "traces", "trace.pfw.gz")
        trace.parent.mkdir()
        if setup.own_input:
            with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
                write_gzip(trace, lines, MEMBER_BYTES)
        else:
            shutil.copyfile(path, trace)
        yield Tools(programs, trace, Path(scratch, "their-index"))


def questions(setup: Setup) -> Iterator[Row]:
    for what, path in inputs(setup, MANY_MEMBERS):
        with tools_for(setup, path) as tools:
            index = tools.index.with_name("our-index")
            ours = partial(build_index, setup, tools.trace, index)
            yield race(setup, f"`index`: {what}", "dftracer_index", (ours, tools.build_index))
            ours = partial(stats, setup, tools.trace, "--index-dir", index)
            theirs = partial(tools.uncached, tools.stats)
            yield race(setup, f"`stats`, indexed: {what}", "dftracer_stats", (ours, theirs))
            ours = partial(top, setup, tools.trace, "--index-dir", index)
            theirs = partial(tools.uncached, tools.grouped)
            yield race(setup, f"`top`, indexed: {what}", "dftracer_view, first time", (ours, theirs))
            yield race(setup, f"`top`, indexed: {what}", "dftracer_view, repeated", (ours, tools.grouped))


def exported(setup: Setup, output: Path, *command: str | Path) -> Measurement:
    output.unlink(missing_ok=True)
    return replace(timed(*command, "--output", output), answer=stats(setup, output).answer)


def export(setup: Setup) -> Iterator[Row]:
    """Each writes gzip. The peer needs its index, and tracelode runs without its own and with it."""
    for what, path in inputs(setup, MANY_MEMBERS):
        with tools_for(setup, path) as tools:
            tools.build_index()
            index = tools.index.with_name("our-index")
            build_index(setup, tools.trace, index)
            write = partial(exported, setup, tools.index.with_name("part.pfw.gz"))
            for selection, condition in SELECTIONS:
                ours = partial(write, setup.binary, "export", tools.trace, "--where", condition)
                view = tools.command("dftracer_view", "--query", condition, "--merge", "--no-index")
                theirs = partial(write, *view)
                yield race(setup, f"`export` of {selection}: {what}", "dftracer_view", (ours, theirs))
                sides = partial(ours, "--index-dir", index), theirs
                yield race(setup, f"`export` of {selection}, indexed: {what}", "dftracer_view", sides)
