"""The examples of docs/python.md print what it says that they do."""

import re

import pytest
from helpers import EXAMPLES, ROOT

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
