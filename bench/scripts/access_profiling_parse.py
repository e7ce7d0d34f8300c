"""Parse a folder of logs with access-profiling, and print the seconds and the number of regions.

Its parsers must be told the format, so a log's ending gives it.
"""

import sys
import time
from pathlib import Path

from access.profiling import CICE5ProfilingParser, FMSProfilingParser, UMProfilingParser
from access.profiling.um_parser import UMTotalRuntimeParser

PARSERS = {
    ".fms": [FMSProfilingParser(has_hits=False)],
    ".cice": [CICE5ProfilingParser()],
    ".um": [UMProfilingParser(), UMTotalRuntimeParser()],
}


def main() -> None:
    start = time.perf_counter()
    logs = Path(sys.argv[1]).iterdir()
    regions = sum(len(parser.parse(log)["region"]) for log in logs for parser in PARSERS[log.suffix])
    print(time.perf_counter() - start, regions)


if __name__ == "__main__":
    main()
