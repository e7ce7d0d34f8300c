"""Runtimes, the interpreter's lock, Ctrl-C, and the statistics of dftracer-utils."""

import gzip
import multiprocessing
import os
import pickle
import signal
import statistics
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tracelode
from ctf_writer import Trace, ticks
from helpers import EXAMPLES, lines, mark, span
from tracelode import Runtime, StatisticsAggregator

FILES = sorted(map(str, (EXAMPLES / "traces").iterdir()))


def test_the_statistics_have_every_key(save):
    records = [
        mark("M", "thread_name", 0),
        span("a", 10, 4),
        span("b", 12, 30, cat="io", tid=2),
        mark("C", "a", 11),
    ]
    path = str(save(gzip.compress(lines(records)), "trace.pfw.gz"))
    aggregator = tracelode.StatisticsAggregatorUtility()
    assert (
        aggregator.process(path)
        == aggregator(file_path=path, index_dir="")
        == {
            "file_path": path,
            "total_events": 3,
            "num_chunks": 0,
            "num_categories": 2,
            "num_unique_names": 2,
            "num_pid_tids": 2,
            "min_timestamp_us": 10,
            "max_timestamp_us": 42,
            "time_span_seconds": 32e-6,
            "duration_mean_us": pytest.approx(34 / 3),
            "duration_stddev_us": pytest.approx(statistics.stdev([4, 30, 0])),
            "success": True,
            "error_message": "",
        }
    )
    assert os.listdir(os.path.dirname(path)) == ["trace.pfw.gz"]


def test_statistics_of_no_events_and_of_no_trace(save, tmp_path):
    with pytest.warns(tracelode.TraceWarning, match="no events"):
        empty = StatisticsAggregator()(save("[\n]\n"))
    assert (empty["success"], empty["min_timestamp_us"], empty["max_timestamp_us"]) == (True, 2**64 - 1, 0)
    for path, reason in ((tmp_path / "missing", "No such file"), (save("words"), "not a trace")):
        failed = StatisticsAggregator()(path)
        assert reason in failed["error_message"]
        assert failed == empty | {
            "file_path": path,
            "success": False,
            "error_message": failed["error_message"],
        }


@pytest.mark.parametrize("wrong", [4, "runtime", Runtime, False])
def test_only_a_runtime_is_one(wrong):
    for use in (
        StatisticsAggregator,
        tracelode.set_default_runtime,
        lambda r: tracelode.open(FILES, runtime=r),
    ):
        with pytest.raises(TypeError, match="must be a Runtime"):
            use(wrong)


def test_a_runtimes_size_and_end():
    assert (
        Runtime().threads == tracelode.get_default_runtime().threads == min(len(os.sched_getaffinity(0)), 64)
    )
    for threads, error in ((-1, ValueError), (10**6, ValueError), (1.5, TypeError)):
        with pytest.raises(error):
            Runtime(threads)
    with Runtime(threads=3) as runtime:
        aggregator = StatisticsAggregator(runtime)
        assert aggregator(FILES[0])["success"] and pickle.loads(pickle.dumps(runtime)).threads == 3
        tracelode.set_default_runtime(runtime)
        assert tracelode.get_default_runtime() is runtime
    with pytest.raises(RuntimeError, match="shut down"):
        aggregator(FILES[0])
    assert StatisticsAggregator()(FILES[0])["success"]


def test_calls_share_a_runtimes_threads():
    code = """if True:
        import os, sys, tracelode
        trace = tracelode.open(sys.argv[1:], runtime=tracelode.Runtime(3), jobs=16)
        most = 0
        for _ in range(20):
            trace.top()
            most = max(most, len(os.listdir("/proc/self/task")))
        print(most)"""
    assert int(subprocess.check_output([sys.executable, "-c", code, *FILES])) == 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_children_get_the_same_answers():
    aggregator = StatisticsAggregator(Runtime(2))
    expected = list(map(aggregator, FILES)) * 5
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(aggregator, FILES * 5)) == expected
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map(aggregator, FILES * 5) == expected


def test_python_runs_while_the_library_works(tmp_path):
    """The library waits for a pipe that only another Python thread fills."""
    os.mkfifo(pipe := tmp_path / "pipe")
    code = """if True:
        import sys, threading, tracelode
        read = tracelode.StatisticsAggregator()
        reader = threading.Thread(target=lambda: print(read(sys.argv[1])["total_events"]))
        reader.start()
        with open(sys.argv[1], "wb") as pipe:
            for _ in range(100):
                pipe.write(sys.argv[2].encode() * 100)"""
    record = lines([span("a", 1, 1)]).decode()
    assert int(subprocess.check_output([sys.executable, "-c", code, pipe, record], timeout=60)) == 10_000


def test_ctrl_c_stops_a_reading_that_has_no_end(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    code = "import sys, tracelode; tracelode.StatisticsAggregator()(sys.argv[1])"
    child = subprocess.Popen([sys.executable, "-c", code, pipe], stderr=subprocess.PIPE, text=True)
    limit = threading.Timer(60, child.kill)
    limit.start()
    piece = lines([span("a", 1, 1)]) * 20_000
    with pytest.raises(BrokenPipeError), open(pipe, "wb", 0) as feed:
        feed.write(piece)
        child.send_signal(signal.SIGINT)
        while True:
            feed.write(piece)
    assert child.communicate()[1].endswith("KeyboardInterrupt\n")
    limit.cancel()


def test_ctrl_c_reaches_through_an_arrow_reader(tmp_path):
    """The signal comes when the stream exists, and ctypes runs no Python between that and the reading."""
    trace = Trace()
    trace.save(tmp_path, [trace.packet(ticks(*range(1, 5000)))])
    code = """if True:
        import ctypes, functools, operator, signal, sys, time, tracelode
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi))
        capsule = tracelode.open(sys.argv[1]).events().__arrow_c_stream__()
        stream = pointer_of(capsule, b"arrow_array_stream")
        get_next = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p)(
            (ctypes.c_void_p * 2).from_address(stream)[1])
        steps = [functools.partial(getattr(ctypes.CDLL(None), "raise"), int(signal.SIGINT)),
                 functools.partial(get_next, stream, ctypes.create_string_buffer(80))]
        time.sleep(0.2)
        statuses = []
        try:
            statuses.extend(map(operator.methodcaller("__call__"), steps))
            time.sleep(0)
        except KeyboardInterrupt:
            print(*statuses)"""
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split() == ["0", "4"]
