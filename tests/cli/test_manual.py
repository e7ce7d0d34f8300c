"""The manual page and shell completion say what --help says."""

import re
import shutil
import subprocess

import pytest
from helpers import run


def commands():
    return re.findall(r"^  (\w+) ", run("--help").out.split("Examples:")[0], re.MULTILINE)


def options_of(*words):
    return set(re.findall(r"^  (--[\w-]+)", run(*words, "--help").out, re.MULTILINE))


def completions(*words):
    script = run("--completion", "bash").out
    script += 'COMP_WORDS=(tracelode "$@"); COMP_CWORD=$#; _tracelode; echo "${COMPREPLY[@]}"'
    return set(subprocess.check_output(["bash", "-c", script, "bash", *words], text=True).split())


def test_bash_completes_commands_verbs_options_and_formats():
    assert completions("") == set(commands())
    assert completions("--jobs", "2", "st") == {"stats", "study"}
    assert "run" in completions("study", "")
    assert completions("top", "--format", "c") == {"csv"}
    assert completions("top", "tr") == set()
    for words in (["top"], ["export"], ["study", "run"]):
        assert completions(*words, "--") == options_of(*words)


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
@pytest.mark.parametrize("loading", ["fpath=(. $fpath); autoload _tracelode", 'eval "$(<_tracelode)"'])
def test_zsh_completes_commands_verbs_options_and_formats(tmp_path, loading):
    (tmp_path / "_tracelode").write_text(run("--completion", "zsh").out)
    # These stand in for the functions that need a terminal.
    script = f"""compdef() {{ }}; _files() {{ }}; compadd() {{ shift; print -l -- $@ }}
        _describe() {{ print -l -- ${{${{(P)2}}%%:*}} }}
        {loading}; words=(tracelode "$@") CURRENT=$(($# + 1)) PREFIX=$@[-1]; _tracelode"""

    def offered(*words):
        line = ["zsh", "-fc", script, "zsh", *words]
        return set(subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stdout.split())

    assert offered("--jobs", "2", "") == set(commands())
    assert "run" in offered("study", "")
    assert "csv" in offered("top", "--format", "")
    for words in (["top"], ["export"], ["study", "run"]):
        assert offered(*words, "--") == options_of(*words)


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_accept_their_scripts(shell):
    script = run("--completion", shell).out
    assert "per-file" in script
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    subprocess.run(
        [shell, "--no-exec" if shell == "zsh" else "--no-execute"], input=script.encode(), check=True
    )


def test_an_unknown_shell():
    assert "bash, zsh or fish" in run("--completion", "csh", status=2).err


def test_the_manual_has_every_command_and_option():
    page = run("--manual").out.replace("\\-", "-")
    for name in commands():
        assert f'.SS "{name} ' in page
        assert all(f"\\fB{option}\\fR" in page for option in options_of(name)), name


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_groff_has_no_complaint():
    done = subprocess.run(
        ["groff", "-man", "-ww", "-Tutf8"], input=run("--manual").out.encode(), capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"EXIT STATUS" in re.sub(rb".\x08", b"", done.stdout)
