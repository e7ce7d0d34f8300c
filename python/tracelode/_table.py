"""Tables, and the ways out of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from . import _core, _display
from ._errors import Notice
from ._extras import require

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

ROWS_AT_A_TIME = 1024


class Tabular(ABC):
    """Rows that pass to any reader of Arrow's C stream interface."""

    columns: list[str]

    @abstractmethod
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

    @abstractmethod
    def __arrow_c_schema__(self) -> object: ...

    def _read_with(self, reader: Callable[[Tabular], Any]) -> Any:
        try:
            return reader(self)
        except Exception:
            # If Ctrl-C broke the stream, the reader has raised an error of its own. Any call of a Python
            # function now raises the KeyboardInterrupt that is pending.
            (lambda: None)()
            raise

    def to_polars(self) -> polars.DataFrame:
        frame: polars.DataFrame = self._read_with(require("polars", "polars").DataFrame)
        return frame

    def to_arrow(self) -> pyarrow.Table:
        # pyarrow cannot group by a column whose batches have different dictionaries.
        return self._read_with(require("pyarrow", "arrow").table).unify_dictionaries()


def check_request(requested_schema: object, columns: list[str]) -> None:
    """Other types may be asked for, and are not given. Other columns are a mistake."""
    asked = columns if requested_schema is None else _core.field_names(requested_schema)
    if asked != columns:
        raise ValueError(f"the requested schema has the columns {asked}, and the table has {columns}")


class Table(Tabular):
    """Rows in memory. `table["name"]` is a column, `table[0]` a row, and iterating gives the rows."""

    def __init__(self, frame: _core.Frame) -> None:
        self._frame = frame
        self.name, self.title, columns, self._length = frame.describe()
        self.columns = [name for name, _ in columns]
        self.units = dict(columns)

    def __len__(self) -> int:
        return self._length

    def _rows(self, first: int, end: int) -> list[dict[str, Any]]:
        columns = [self._frame.values(i, first, end, True) for i in range(len(self.columns))]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for first in range(0, self._length, ROWS_AT_A_TIME):
            yield from self._rows(first, first + ROWS_AT_A_TIME)

    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: slice) -> list[dict[str, Any]]: ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"{self.name} has no column {key!r}; it has {', '.join(self.columns)}")
            return self._frame.values(self.columns.index(key), 0, self._length, True)
        chosen = range(self._length)[key]
        if isinstance(chosen, range):
            return [self[row] for row in chosen]
        return self._rows(chosen, chosen + 1)[0]

    def to_dict(self) -> dict[str, list[Any]]:
        return {name: self._frame.values(i, 0, self._length, True) for i, name in enumerate(self.columns)}

    def to_pandas(self) -> pandas.DataFrame:
        """It needs no pyarrow. Integers with nulls become Int64, since a float would round a time."""
        columns = {name: self._pandas_column(i) for i, name in enumerate(self.columns)}
        frame: pandas.DataFrame = require("pandas", "pandas").DataFrame(columns, copy=False)
        return frame

    def _pandas_column(self, column: int) -> Any:
        pandas, numpy = require("pandas", "pandas"), require("numpy", "pandas")
        buffers = self._frame.buffers(column)
        if buffers is None:
            values = self._frame.values(column, 0, self._length, False)
            return pandas.Series(numpy.array(values, dtype=object))
        format, validity, data, words = buffers

        def bits(packed: bytes | bytearray) -> Any:
            return numpy.unpackbits(numpy.frombuffer(packed, "u1"), count=self._length, bitorder="little") > 0

        types = {"i": "i4", "l": "i8", "L": "u8", "g": "f8"}
        numbers = bits(data) if format == "b" else numpy.frombuffer(data, types[format])
        if validity is not None and format in "gi":
            numbers[~bits(validity)] = numpy.nan if words is None else -1
        elif validity is not None:
            masked = pandas.arrays.BooleanArray if format == "b" else pandas.arrays.IntegerArray
            return masked(numbers, ~bits(validity))
        if words is None:
            return numbers
        # Categories sort in their own order, so that must be the alphabet's.
        return pandas.Categorical.from_codes(numbers, words).reorder_categories(sorted(words))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        check_request(requested_schema, self.columns)
        return self._frame.stream()

    def __arrow_c_schema__(self) -> object:
        return self._frame.schema()

    def _sheet(self, has_more: bool = False) -> _display.Sheet:
        shown = min(self._length, _display.MOST_ROWS)
        cells = [self._frame.values(i, 0, shown, False) for i in range(len(self.columns))]
        return _display.Sheet(self.name, self.title, self.units, cells, None if has_more else self._length)

    def __repr__(self) -> str:
        return self._sheet().text()

    def _repr_html_(self) -> str:
        return self._sheet().html()


class Answer(Table):
    """What a command gives. It is its first table, and `tables` has them all by name."""

    def __init__(self, frames: Sequence[_core.Frame], notices: list[Notice]) -> None:
        if frames:
            super().__init__(frames[0])
        else:
            self.name, self.title, self.columns, self.units, self._length = "", "", [], {}, 0
        self.notices = notices
        self.tables: dict[str, Table] = {}
        for table in map(Table, frames):
            twins = sum(other.name == table.name for other in self.tables.values())
            self.tables[f"{table.name}_{twins + 1}" if twins else table.name] = table

    def __getitem__(self, key: Any) -> Any:
        """A row or a column of the first table, or else a table by its name."""
        is_table = isinstance(key, str) and key not in self.columns and key in self.tables
        return self.tables[key] if is_table else super().__getitem__(key)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.tables.values())) or "No tables"

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self.tables.values()) or "No tables"
