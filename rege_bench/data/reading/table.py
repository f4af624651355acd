"""Columns of cells from any source, and the messages that speak of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.options import Column
from rege_bench.errors import RegeError, require

TOTALS = ("total", "totals", "sum", "grandtotal")
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 20_000_000, 100_000, 500_000_000


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name).lower()


def listing(names: Iterable[Any], most: int = 8) -> str:
    shown = [" ".join(str(name).split())[:40] for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" * (len(shown) > most))


def require_size(name: str, rows: int, columns: int) -> None:
    require(rows <= MAX_ROWS, f"{name} is over the limit of {MAX_ROWS:,} rows.")
    require(columns <= MAX_COLUMNS, f"{name} is over the limit of {MAX_COLUMNS:,} columns.")
    require(rows * columns <= MAX_CELLS, f"{name} is over the limit of {MAX_CELLS:,} cells.")


def rows_where(mask: pa.Array) -> np.ndarray:
    return np.flatnonzero(mask.fill_null(False).to_numpy(zero_copy_only=False))


def column_of(values: Any) -> pa.Array:
    """Python, NumPy or pandas values as one column, with null for what is missing."""
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):  # The values have no common type.
        column = pa.array([None if v is None or v != v else str(v) for v in values], pa.string())
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.string(), pa.large_string(), pa.null()):
        return without_blanks(column.cast(pa.string()))
    return column


def text_of(column: pa.Array) -> pa.Array:
    """A column of any type as text. Floats that are all whole lose their .0."""
    if pa.types.is_nested(column.type):
        return pa.array([cell if cell is None else str(cell) for cell in column.to_pylist()], "str")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column.cast(pa.float64()))
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 1e18))
        column = column if whole.false_count else column.cast(pa.int64(), safe=False)
    return column.cast(pa.string())


def head_of(column: pa.Array, count: int = 200) -> list[str]:
    """The first filled cells, as text."""
    return list(text_of(column.drop_null()[:count]).drop_null().to_pylist())


def without_blanks(text: pa.Array) -> pa.Array:
    blank = pc.equal(text, "")
    return pc.if_else(blank, None, text) if blank.true_count else text


@dataclass(frozen=True, eq=False)
class Table:
    """`lines` gives each row's place in its source, and `how` what the summary says of it.

    Text and spreadsheets are `raw`: their cells are text, and a header is still among the rows.
    `index` is the column of R's row names or of pandas' index, and `keyed` says that it is known
    to hold the nodes' ids. A table is `in_memory` if Python gave it, and not a file.
    """

    name: str
    columns: list[pa.Array]
    lines: np.ndarray
    how: tuple[str, ...] = ()
    names: list[str] | None = None
    raw: bool = False
    index: int | None = None
    keyed: bool = False
    in_memory: bool = False
    separator: str | None = None
    comments: list[str] = field(default_factory=list)

    @staticmethod
    def of_cells(name: str, columns: list[pa.Array], lines: np.ndarray, **rest: Any) -> "Table":
        """A raw table, without blank rows and without empty columns at either side."""
        for k in range(len(columns)):  # In place, so that a large table is not held twice.
            columns[k] = without_blanks(pc.utf8_trim_whitespace(columns[k]))
        used = [k for k, column in enumerate(columns) if column.null_count < len(column)]
        columns = columns[used[0] : used[-1] + 1] if used else []
        filled = np.zeros(len(lines), dtype=bool)
        for column in columns:
            filled |= column.is_valid().to_numpy(zero_copy_only=False)
            if filled.all():
                break
        return Table(name, columns, lines, raw=True, **rest).take(np.flatnonzero(filled))

    @staticmethod
    def of_columns(name: str, columns: Iterable[tuple[Any, Any]], how: str = "") -> "Table":
        """From (name, values) pairs."""
        named = [(str(title), column_of(values)) for title, values in columns]
        rows = len(named[0][1]) if named else 0
        require_size(name, rows, len(named))
        cells, names = [column for _, column in named], [title for title, _ in named]
        return Table(
            name, cells, np.arange(1, rows + 1), (how,) if how else (), names, in_memory=True
        )

    @staticmethod
    def of_records(name: str, records: Sequence[Mapping[Any, Any]], how: str = "") -> "Table":
        keys = dict.fromkeys(key for record in records for key in record)
        require_size(name, len(records), len(keys))
        columns = ((key, [record.get(key) for record in records]) for key in keys)
        return Table.of_columns(name, columns, how)

    @staticmethod
    def of_frame(name: str, frame: Any, how: str = "") -> "Table":
        """A DataFrame's index comes last, so that its columns keep their positions."""
        index = frame.index.to_flat_index()
        if frame.index.nlevels > 1 or index.dtype == object:
            index = index.map(node_key)
        table = Table.of_columns(name, [*frame.items(), (frame.index.name or "", index)], how)
        return replace(table, index=table.width - 1)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def plain_names(self) -> list[str]:
        return [plain_name(name) for name in self.names or [""] * self.width]

    def title(self, k: int) -> str:
        if self.names and self.names[k]:
            return self.names[k]
        return "the index" if k == self.index and not self.raw else f"column {k + 1}"

    def typed(self, k: int) -> str:
        """What to type for a column: its name where that needs no quotes, or else its position."""
        name = self.title(k)
        simple = re.fullmatch(r"(?i)(?!(none|null|true|false|inf|nan)$)[a-z_]\w*", name, re.ASCII)
        return name if simple and (self.names or []).count(name) == 1 else str(k + 1)

    def row(self, number: int) -> list[str]:
        cells = (column[number].as_py() for column in self.columns)
        return ["" if cell is None else str(cell) for cell in cells]

    def take(self, rows: np.ndarray) -> "Table":
        if len(rows) == len(self):
            return self
        positions = pa.array(rows)
        columns = [column.take(positions) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def without_top(self, count: int) -> "Table":
        return replace(self, columns=[c[count:] for c in self.columns], lines=self.lines[count:])

    def said(self, *how: str) -> "Table":
        return replace(self, how=(*self.how, *how))

    def place(self, row: int) -> str:
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"

    def error(self, row: int, cause: str) -> RegeError:
        return RegeError(f"{self.name}, {self.place(row)}: {cause}")

    def unclear(self, doubt: str, advice: str) -> RegeError:
        """A refusal that shows the columns which were found."""
        if self.names:
            found = f"Its columns are {listing(filter(None, self.names), 12)}."
        else:
            found = f"It has no header, and starts with {listing(self.row(0), 12)}."
        return RegeError(f"{self.name}: {doubt} {found} {advice}")

    def matches(self, column: Column) -> list[int]:
        """The columns that a setting may mean. Case counts only where it tells two apart."""
        if isinstance(column, int) and 1 <= column <= self.width:
            return [column - 1]
        exact = [k for k, name in enumerate(self.names or []) if name == str(column)]
        wanted = plain_name(str(column)) if isinstance(column, str) else None
        return exact or [k for k, name in enumerate(self.plain_names) if name and name == wanted]

    def find(self, column: Column, setting: str) -> int:
        found = self.matches(column)
        if len(found) != 1:
            doubt = f"dataset.{setting}={column} names {len(found) or 'none'} of its columns."
            raise self.unclear(doubt, "Give one by its name, or by its position counted from 1.")
        return found[0]

    def recurs(self, row: int, cells: Iterable[str], columns: Iterable[int]) -> bool:
        """Whether one of `cells` stands in these columns, in a row that is not a copy of `row`."""
        wanted, own = pa.array(list(filter(None, cells)), pa.string()), self.row(row)
        found = (rows_where(pc.is_in(self.columns[k], wanted))[:20] for k in columns)
        return any(self.row(other) != own for rows in found for other in rows)

    def named(self, names: list[str], how: str) -> "Table":
        indexed = self.width > 1 and plain_name(names[0]) in ("", "unnamed0")
        return replace(self, names=names, index=0 if indexed else None).said(how)


def node_key(node: Any) -> str:
    """The text by which a Python object is matched as a node. 2, 2.0 and "2" are one node."""
    if isinstance(node, tuple):
        return f"({', '.join(map(node_key, node))})"
    node = node.item() if hasattr(node, "item") else node
    return str(int(node) if isinstance(node, float) and node.is_integer() else node)


def keys_of(nodes: Iterable[Any]) -> pa.Array:
    return pa.array([node_key(node) for node in nodes], pa.string())
