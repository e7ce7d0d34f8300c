"""Run one query, and print its seconds and the sum of its first column.

It is a process of its own so that its peak memory can be measured.
"""

import sys
import time

import duckdb


def rows_of(query: str) -> list[tuple[int, ...]]:
    return list(duckdb.connect().execute("set enable_progress_bar = false").execute(query).fetchall())


def main() -> None:
    # The first query of a process pays for loading, which is not the work being compared.
    rows_of("select 1")
    start = time.perf_counter()
    rows = rows_of(sys.argv[1])
    print(time.perf_counter() - start, sum(row[0] for row in rows))


if __name__ == "__main__":
    main()
