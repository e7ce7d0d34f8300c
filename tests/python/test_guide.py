"""The Python examples of the docs do what the docs say."""

import re
import subprocess
import sys

import pytest
import tracelode
from helpers import EXAMPLES, ROOT
from manual_pages import code_of

GUIDE = (ROOT / "docs" / "python.md").read_text()
BLOCKS = re.findall(r"^## ([^\n]*)\n\n```python\n(.*?)```\n\n```text\n(.*?)```", GUIDE, re.M | re.S)


def test_every_example_is_found():
    assert len(BLOCKS) == GUIDE.count("```python") >= 5


@pytest.mark.filterwarnings("ignore::tracelode.TraceWarning")
@pytest.mark.parametrize(("code", "output"), [pytest.param(*block, id=title) for title, *block in BLOCKS])
def test_example(code, output, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out == output
    assert all((tmp_path / name).stat().st_size for name in re.findall(r"\w+\.(?:png|parquet)\b", code))


@pytest.mark.filterwarnings("ignore::tracelode.TraceWarning")
def test_the_recorder_s_example_leaves_files_that_open(tmp_path):
    (code,) = code_of("docs/recorder.md", "python")
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    steps = tracelode.open(str(tmp_path / "train*")).tree()
    assert (steps["name"], steps["count"]) == (["step"], [3])
    assert tracelode.open(tmp_path / "requests.json").top(where="cat == 'model'")["name"] == ["pipeline"]
