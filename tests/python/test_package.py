import subprocess
import sys

import tracelode


def test_the_module_runs_the_command_of_its_own_version():
    said = subprocess.check_output([sys.executable, "-m", "tracelode", "--version"], text=True)
    assert said.split() == ["tracelode", tracelode.__version__]
