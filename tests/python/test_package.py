import subprocess
import sys

import tracelode


def test_the_module_runs_the_command_of_its_own_version():
    said = subprocess.check_output([sys.executable, "-m", "tracelode", "--version"], text=True)
    assert said.split() == ["tracelode", tracelode.__version__]


def test_the_command_loads_none_of_the_package_and_a_star_loads_all():
    code = """if True:
        import sys, tracelode.__main__
        print([name for name in sys.modules if name.startswith("tracelode.")])
        from tracelode import *
        print(Trace.__name__, metrics.tmax, "Runtime" in dir(tracelode), hasattr(tracelode, "nothing"))
        print({"numpy", "pandas", "matplotlib", "xarray"} & sys.modules.keys())"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert said.splitlines() == ["['tracelode.__main__']", "Trace tmax True False", "set()"]
