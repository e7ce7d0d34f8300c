"""tracelode record -- COMMAND"""

import json
import shlex
import signal
import subprocess
import time

import pytest
from helpers import command, environment, run
from recorder import PUPPET, WITH_GPU, call, load, metric, needs_programs

pytestmark = needs_programs
WORK = call("repeat", "work", 3)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(("script", "status"), [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 143)])
def test_the_exit_status_is_passed_on(tmp_path, script, status):
    done = run("record", "--", "sh", "-c", f"echo --help; {script}", status=status, cwd=tmp_path)
    assert done.out == "--help\n"
    assert "nothing was recorded" in done.err
    assert names(tmp_path) == []


def test_the_result_is_written_and_shown(tmp_path):
    done = run("record", "--format=json", PUPPET, WORK, call("exit", 7), status=7, cwd=tmp_path)
    (row,) = json.loads(done.out.removeprefix("0\n"))["tables"][0]["rows"]
    assert (row["name"], row["count"]) == ("work", 3)
    assert done.err == "tracelode: wrote tracelode.hatchet\n"
    assert names(tmp_path) == ["tracelode.hatchet"]


@pytest.mark.parametrize(
    ("options", "name", "start"),
    [
        (["-n", "run.1"], "run.1.hatchet", b"["),
        (["-o", "run.hatchet_msgpack"], "run.hatchet_msgpack", b"\x92"),
        (["-o", "run.chrome_trace"], "run.chrome_trace", b"{"),
        (["--data", "trace", "--output", "run.json"], "run.json", b"{"),
    ],
)
def test_the_ending_names_the_format(tmp_path, options, name, start):
    assert run("record", "--quiet", *options, "--", PUPPET, WORK, cwd=tmp_path).out == "0\n"
    assert names(tmp_path) == [name]
    assert (tmp_path / name).read_bytes().startswith(start)


def test_processes_and_phases_have_files_of_their_own(tmp_path):
    run("record", "-q", "-o", "a", "-m", "periodic_flushing", PUPPET, WORK, call("advance", 0), cwd=tmp_path)
    assert names(tmp_path) == ["a.part_0.hatchet", "a.part_1.hatchet"]
    once = shlex.join([str(PUPPET), WORK])
    done = run(
        "record", "-o", "b", "--format", "csv", "sh", "-c", f"{once}; RANK=3 {once}; {PUPPET}", cwd=tmp_path
    )
    assert [name.split("pid")[0] for name in names(tmp_path)[2:]] == ["b.", "b.rank3."]
    assert "work,work,0,6," in done.out


def test_losses_are_reported(tmp_path):
    assert (
        "lost: launches or ranges that had not finished: 1"
        in run("record", PUPPET, call("launch", "k"), cwd=tmp_path).err
    )


def test_the_driver_attaches_the_back_end(tmp_path):
    run(
        "record", PUPPET, "gpu_init", call("gpu", "cuLaunchKernel", "gemm", 1, 50), env=WITH_GPU, cwd=tmp_path
    )
    assert metric(load(tmp_path / "tracelode.hatchet"), "time (ns)") == {"gemm": 50}


def test_a_signal_is_passed_on_and_what_was_saved_is_kept(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command("record", PUPPET, WORK), cwd=tmp_path, env=environment(), **pipes
    ) as process:
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob("*.hatchet")) and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 143
        assert b"(Terminated)\ntracelode: lost: the last moments of processes" in process.stderr.read()
    assert metric(load(tmp_path / "tracelode.hatchet"), "count") == {"work": 3}


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "needs a program"),
        (["--dat", "tree", "true"], 2, "did you mean '--data'"),
        (["--mode", "pcsampling", "true"], 2, "PC sampling"),
        (["-b", "roctracer", "true"], 2, "AMD"),
        (["-d", "trace", "-o", "x.hatchet", "true"], 2, "a trace cannot be written as hatchet"),
        (["--format", "hatchet", "true"], 2, "for what is shown"),
        (["-o", "missing/x", "true"], 1, "cannot write missing/x"),
        (["no-such-program"], 127, "cannot run no-such-program"),
        (["/"], 126, "cannot run /"),
    ],
)
def test_mistakes(tmp_path, words, status, message):
    assert message in run("record", *words, status=status, cwd=tmp_path).err
    assert names(tmp_path) == []
