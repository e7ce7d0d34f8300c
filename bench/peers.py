"""Where the peers come from.

Their requirements clash, so each Python package gets a virtual environment of its own, in peers/ beside the
workloads. A link there to an environment that has the same version saves the installation.
"""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

VERSIONS = {
    "access-profiling": "0.2",
    "dftracer-utils": "0.0.14",
    "duckdb": "2.0.1",
    "HolisticTraceAnalysis": "0.5.0",
    "polars": "2.2.0",
    "triton": "3.9.0",
}


class UnavailableError(Exception):
    """Something that a group needs is not installed, and cannot be."""


def succeeds(*command: str | Path) -> bool:
    return bool(shutil.which(command[0])) and not subprocess.run(command, capture_output=True).returncode


def require(what: str, *probe: str | Path) -> None:
    if not succeeds(*probe):
        raise UnavailableError(f"needs {what}")


@cache
def python_with(package: str, folder: Path) -> Path:
    """An interpreter that has the package. The package's programs lie beside it."""
    home = folder / "peers" / package
    python, version = home / "bin" / "python", VERSIONS[package]
    probe = f"import importlib.metadata as m; assert m.version('{package}') == '{version}'"
    if not succeeds(python, "-c", probe):
        print(f"Installing {package} {version} into {home}", file=sys.stderr)
        require("Python's venv module", sys.executable, "-m", "venv", home)
        install = (python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
        if subprocess.run([*install, f"{package}=={version}"], stdout=sys.stderr).returncode:
            raise UnavailableError(f"{package} {version} will not install")
    return python


def own_package(binary: Path) -> str:
    """The setting under which an interpreter imports the Python package of this build."""
    folder = binary.with_name("python")
    if not (folder / "tracelode" / "_core.abi3.so").exists():
        raise UnavailableError("needs a build with the Python package")
    return f"PYTHONPATH={folder}"
