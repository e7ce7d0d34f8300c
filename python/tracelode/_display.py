"""The start of a table, rounded for people: as text, and as HTML for notebooks."""

from __future__ import annotations

from html import escape
from typing import Any, NamedTuple

from ._errors import printable

MOST_ROWS = 20
WIDEST_CELL = 60
WIDEST_SENTENCE = 400  # in a table of at most three columns, such as the findings

SECONDS = {"ns": 1e-9, "us": 1e-6, "s": 1.0}
TIMES = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")]
SIZES = [(2.0**40, "TiB"), (2.0**30, "GiB"), (2.0**20, "MiB"), (2.0**10, "KiB"), (1.0, "B")]
# Moments keep every digit, since neighbours differ only in their last ones.
MOMENTS = ("ts_ns", "begin_ns", "end_ns", "done_ns", "raised_ns", "timestamp_us")


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e18 else f"{number:.4g}"


def _scaled(number: float, steps: list[tuple[float, str]]) -> str:
    factor, unit = next((step for step in steps if abs(number) >= step[0]), steps[-1])
    return f"{_rounded(number / factor)} {unit}" if number else "0"


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def cell_text(value: Any, column: str, unit: str | None, widest: int) -> str:
    if not _is_number(value):
        text = "" if value is None else printable(str(value)[: widest + 1])
        return text if len(text) <= widest else text[: widest - 1] + "…"
    if unit in SECONDS and not column.endswith(MOMENTS):
        return _scaled(value * SECONDS[unit], TIMES)
    if unit in ("bytes", "bytes/s"):
        return _scaled(value, SIZES) + unit.removeprefix("bytes") * bool(value)
    if unit == "percent":
        return f"{value:.1f}%"
    return str(value) if isinstance(value, int) else _rounded(value)


class Sheet(NamedTuple):
    name: str
    title: str
    units: dict[str, str | None]
    cells: list[list[Any]]  # by column
    length: int | None  # of the whole table; None if there is an unknown number more

    def _columns(self) -> list[tuple[str, bool, list[tuple[Any, str]]]]:
        """Each one's name, whether it holds numbers, and its values with their text."""
        widest = WIDEST_CELL if len(self.cells) > 3 else WIDEST_SENTENCE
        return [
            (name, any(map(_is_number, values)), [(v, cell_text(v, name, unit, widest)) for v in values])
            for (name, unit), values in zip(self.units.items(), self.cells, strict=False)
        ]

    def _caption(self) -> str:
        shown = len(self.cells[0])
        if self.length == shown:
            extent = f"{shown} row{'' if shown == 1 else 's'}"
        else:
            extent = f"the first {shown} {'rows' if self.length is None else f'of {self.length:,} rows'}"
        return printable(f"{self.title} ({self.name}, {extent})")

    def text(self) -> str:
        columns = []
        for name, is_numeric, cells in self._columns():
            texts = [printable(name), *(text for _, text in cells)]
            width = max(map(len, texts))
            columns.append([text.rjust(width) if is_numeric else text.ljust(width) for text in texts])
        return "\n".join([self._caption(), *("  ".join(row).rstrip() for row in zip(*columns, strict=True))])

    def html(self) -> str:
        columns = []
        for name, is_numeric, cells in self._columns():
            wrapping = "normal" if any(len(text) > WIDEST_CELL for _, text in cells) else "nowrap"
            style = f'style="text-align:{"right" if is_numeric else "left"};white-space:{wrapping}"'
            column = [f"<th {style}>{escape(name)}</th>"]
            for value, text in cells:
                exact = "" if value is None or str(value) == text else f' title="{escape(str(value)[:2000])}"'
                column.append(f"<td {style}{exact}>{escape(text)}</td>")
            columns.append(column)
        head, *rows = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        # The classes keep MathJax from reading dollar signs as formulas.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self._caption())}</b></p>'
            f'<div style="overflow-x:auto"><table class="dataframe"><thead>{head}</thead>'
            f"<tbody>{''.join(rows)}</tbody></table></div></div>"
        )
