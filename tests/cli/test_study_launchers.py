"""Launchers with a queue, against stand-in scripts. test_study_mpi.py has the real Slurm."""

import os
import shutil
import signal
import subprocess

import pytest
from helpers import EXAMPLES, HANG_SECONDS, ask, run
from study_helpers import HELD, Study, end, stand_ins, wait_for, wait_for_line


def queue_study(folder, submit="", **keys):
    """Its jobs run only when the test runs them, and its poll prints the file "answer"."""
    launcher = {
        "submit": "echo {{script}} >>{{here}}/queue\n" + submit + "\necho ticket {{run}} issued",
        "job_id": "ticket (.+) issued",
        "poll": "test {{job}} = {{run}}; cat {{here}}/answer",
        "poll_seconds": 0.01,
    }
    study = Study(folder, **{"cores": 1, "command": "echo ran", "launcher": launcher} | keys)
    answer(study, "queued")
    return study


def answer(study, text):
    (study.here / "draft").write_text(text + "\n")
    (study.here / "draft").rename(study.here / "answer")


def run_job(study, index=0):
    return subprocess.run(["sh", study.lines("queue")[index]], check=False).returncode


def test_no_wait_fills_the_queue_and_status_records_the_ends(tmp_path):
    study = queue_study(tmp_path, cores=[1, 2, 3], at_once=2)
    first = study.ask("run", "--no-wait")
    assert first.column("state", "job") == [
        ("queued", "1cores-r1"),
        ("queued", "2cores-r1"),
        ("pending", None),
    ]
    assert first.kinds == ["unfinished"]
    run_job(study)
    answer(study, "running")
    assert list(study.states().values()) == ["done", "running", "pending"]
    assert study.record("1cores-r1")["state"] == "done"
    assert study.ask("run", "--no-wait").column("state") == ["done", "running", "running"]
    assert len(study.lines("queue")) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_within_submit_submits_once(tmp_path, number):
    study = queue_study(tmp_path, submit=HELD)
    with study.running() as process:
        wait_for(lambda: study.lines("starts"))
        end(process, number)
    with study.running() as process:
        wait_for_line(process, "submitting")
        study.release()
        wait_for_line(process, "queued, job 1cores-r1")
        run_job(study)
        assert process.wait(HANG_SECONDS) == 0
    assert len(study.lines("queue")) == 1


def test_a_submission_of_unknown_outcome_is_not_repeated_unasked(tmp_path):
    study = queue_study(tmp_path, submit="echo $$ >{{here}}/pid\n" + HELD)
    with study.running() as process:
        wait_for(lambda: study.lines("starts"))
        end(process, signal.SIGKILL)
    os.killpg(os.getpgid(int(*study.lines("pid"))), signal.SIGKILL)
    assert "look in the queue" in study.ask("run", status=1).row["reason"]
    assert len(study.lines("queue")) == 1
    # A scheduler keeps its own copy of the script. That job must not pass for the next attempt.
    stale = shutil.copy(study.lines("queue")[0], tmp_path / "stale.sh")
    study.release()
    study.ask("run", "--retry", "--no-wait")
    assert subprocess.run(["sh", stale], check=False).returncode
    assert not (study.folder / "1cores-r1/stdout.log").exists()


@pytest.mark.parametrize(
    ("submit", "poll", "exit_status", "reason"),
    [
        ("echo no such queue >&2; exit 5", "queued", 5, "submit failed: no such queue"),
        ("echo hello; exit", "queued", None, "submit printed nothing that matches job_id: hello"),
        ("", "failed 271 out of time", 271, "out of time"),
        ("", "failed", None, "the job failed"),
        ("", "done", None, "the job ended and left no result"),
    ],
)
def test_ways_to_fail(tmp_path, submit, poll, exit_status, reason):
    study = queue_study(tmp_path, submit)
    answer(study, poll)
    assert study.ask("run", status=1).column("state", "exit_status", "reason") == [
        ("failed", exit_status, reason)
    ]


def test_a_result_that_shows_late_still_counts(tmp_path):
    study = queue_study(tmp_path)
    answer(study, "done")
    study.ask("run", status=1)
    run_job(study)
    assert study.ask("run", "--retry").column("state", "attempt") == [("done", 1)]


def test_a_scheduler_that_does_not_answer_fails_no_job(tmp_path):
    study = queue_study(tmp_path)
    answer(study, "what?")
    assert (
        "30 polls in a row have failed (poll printed 'what?'" in run("study", "run", study.path, status=1).err
    )
    (tmp_path / "answer").unlink()
    status = study.ask("status")
    assert (status.row["state"], status.kinds) == ("queued", ["unknown"])
    assert "No such file" in status.row["reason"]
    with study.running() as process:
        wait_for_line(process, "poll ended with status 1")
        run_job(study)
        assert process.wait(HANG_SECONDS) == 0
    assert len(study.lines("queue")) == 1


def test_a_job_is_not_polled_by_another_launcher(tmp_path):
    study = queue_study(tmp_path)
    study.ask("run", "--no-wait")
    study.change(launcher="slurm")
    assert "put that launcher back" in run("study", "run", study.path, "--keep-changed", status=1).err


QSTAT = """\
[ "$*" = "-x -f 17.pbs-server" ] || exit 2
[ -e "$BIN/report" ] || { echo "qstat: Unknown Job Id 17.pbs-server" >&2; exit 153; }
echo "Job Id: 17.pbs-server"; cat "$BIN/report"
"""


def report(env, state, status=None):
    ending = "" if status is None else f"    Exit_status = {status}\n"
    text = f"    resources_used.walltime = 01:02:03\n    job_state = {state}\n{ending}"
    (env["BIN"] / "report").write_text(text)


def test_pbs(tmp_path):
    env = stand_ins(
        tmp_path / "bin", qsub='printf "%s\\n" "$@" >"$BIN/words"; echo 17.pbs-server', qstat=QSTAT
    )
    launcher = {"name": "pbs", "options": "-P {{project}}\n"}
    keys = {"nodes": 2, "cores_per_node": 4, "variables": {"project": "a b"}, "command": "true"}
    study = Study(tmp_path, env=env, launcher=launcher, **keys)
    report(env, "Q")
    assert study.ask("run", "--no-wait").column("state", "job") == [("queued", "17.pbs-server")]
    *words, script = study.lines("bin/words")
    assert words[-4:] == ["-l", "select=2:ncpus=4:mpiprocs=4", "-P", "a b"]
    report(env, "R")
    assert study.ask("status").row["state"] == "running"
    report(env, "F", -29)
    assert study.ask("status").column("state", "exit_status") == [("failed", -29)]
    (env["BIN"] / "report").unlink()
    assert study.ask("run", "--retry", status=1).row["reason"] == "PBS no longer knows the job"
    report(env, "H")
    study.change(launcher=launcher | {"resources": "-l ncpus={{cores}}"})
    study.ask("run", "--retry", "--no-wait")
    *words, script = study.lines("bin/words")
    assert "ncpus=8" in words
    subprocess.run([script], cwd="/", check=True)
    assert study.ask("run").column("state", "attempt") == [("done", 3)]


ESM_CONTROL = {
    "config.yaml": (
        "walltime: {}\nsubmodels:\n"
        "  - name: atmosphere\n    ncpus: {}\n  - name: ocean\n    ncpus: {}\n"
        "  - name: ice\n    ncpus: {}\n    exe: cice_access_360x300_{}.exe\n"
        "  - name: coupler\n    ncpus: 0\n",
        ("2:30:00", 208, 196, 12, "12x1_12p"),
        ("08:00:00", 56, 45, 3, "3x1_3p"),
    ),
    "atmosphere/um_env.yaml": (
        'UM_ATM_NPROCX: "{}"\nUM_ATM_NPROCY: "{}"\nUM_NPES: "{}"\n',
        (16, 13, 208),
        (8, 7, 56),
    ),
    "ocean/input.nml": ("&ocean_model_nml\n  layout = {}\n  io_layout = 1, 1\n/\n", ("14, 14",), ("9, 5",)),
    "ice/cice_in.nml": ("&domain_nml\n  nprocs = {}\n/\n", (12,), (3,)),
}


def test_payu_runs_the_esm_example(tmp_path, write):
    payu = '[ "$*" = "run -n 1 -f" ] && echo "qsub -l ncpus=104" && echo 17.pbs-server'
    env = stand_ins(tmp_path / "bin", payu=payu, qstat=QSTAT)
    for name, (text, reference, _) in ESM_CONTROL.items():
        write(text.format(*reference), f"esm1.6-control/{name}")
    path = shutil.copy(EXAMPLES / "study" / "esm1.6.yaml", tmp_path)
    report(env, "F", 0)
    assert ask("study", "run", path, env=env).column("state", "wall_s") == [("done", 3723)] * 8
    for name, (text, _, one_node) in ESM_CONTROL.items():
        made = tmp_path / "esm1.6-runs/104cores-atm_8x7-ocn_9x5-ice_3-r1" / name
        assert made.read_text() == text.format(*one_node)


CYLC = """\
workflow=$HOME/cylc-run/tracelode/s/1cores-r1/run1
case $* in
"install --workflow-name=tracelode/s/1cores-r1 -S N=1 $PWD")
    echo "INSTALLED tracelode/s/1cores-r1/run1 from $PWD" ;;
"play --abort-if-any-task-fails tracelode/s/1cores-r1")
    mkdir -p "$workflow/.service" "$workflow/log/scheduler"
    touch "$workflow/.service/contact" ;;
*) exit 2 ;;
esac
"""


@pytest.mark.parametrize(
    ("ending", "state"), [("AUTOMATIC", "done"), ("AUTOMATIC(ON-TASK-FAILURE)", "failed")]
)
def test_cylc(tmp_path, ending, state):
    env = stand_ins(tmp_path / "bin", cylc=CYLC)
    study = Study(tmp_path, env=env, cores=1, launcher={"name": "cylc", "options": "-S N={{cores}}"})
    assert study.ask("run", "--no-wait").column("state", "job") == [("running", "tracelode/s/1cores-r1/run1")]
    workflow = env["HOME"] / "cylc-run/tracelode/s/1cores-r1/run1"
    log = f"2030-01-02T03:04:05Z INFO - Workflow shutting down - {ending}\n"
    (workflow / "log/scheduler/log").write_text(log)
    (workflow / ".service/contact").unlink()
    assert study.ask("status").column("state", "wall_s") == [(state, None)]
    assert (study.folder / "1cores-r1/log/scheduler/log").read_text() == log
