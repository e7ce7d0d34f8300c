"""Run by scripts/check-wheel, beside a copy of examples/, with nothing but the installed package."""

import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import tracelode

way = sys.argv[1]
package = Path(tracelode.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").is_file()

with tarfile.open(f"{way}.tar.xz", "w:xz") as archive:
    archive.add("examples/traces")

for path in ("examples/traces", f"{way}.tar.xz", "examples/kernel"):
    printed = subprocess.check_output(["tracelode", "top", path, "--format", "json"])
    with tracelode.open(path) as trace:
        top = trace.top()
        assert list(top) == json.loads(printed)["tables"][0]["rows"]
        assert sum(map(len, trace.events().batches())) == sum(top["count"]) > 500

assert tracelode.StatisticsAggregator().process("examples/traces/rank0.pfw.gz")["total_events"] > 100

assert "<svg" in tracelode.open("examples/traces").report()

Path(f"{way}.py").write_text("import tracelode.profiler as p\nwith p.scope('work'):\n    pass\n")
subprocess.run(["tracelode", "record", "--quiet", "-o", f"{way}.hatchet", f"{way}.py"], check=True)
assert "work" in tracelode.open(f"{way}.hatchet").tree()["name"]

if way == "bundled":
    for binary in (package / "_core.abi3.so", package / "bin" / "tracelode"):
        linked = subprocess.check_output(["ldd", binary], text=True)
        inside = re.findall(r"(lib[a-z0-9]+)\S* => \S*/tracelode\.libs/", linked)
        assert {"libarchive", "libzstd", "libsqlite3", "libyaml"} <= set(inside), linked
    # A second copy would have sessions of its own.
    assert len(list(package.parent.glob("tracelode*/**/libtracelode-record*"))) == 1

print(f"{way}: the package and the command work")
