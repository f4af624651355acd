"""Finding the header of a raw table below its titles. A row that may be data is never skipped."""

import re
from dataclasses import replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from rege_bench.data.reading.table import Table, listing

TOP_ROWS = 12  # How far down a header is looked for.


class HeaderRules(Protocol):
    """What tells a header in one kind of table. `setting` is the key that overrules it."""

    @property
    def setting(self) -> str: ...

    def is_id(self, cell: str) -> bool: ...

    def has_known_names(self, table: Table, row: int) -> bool: ...

    def starts_with_header(self, table: Table) -> bool: ...


def below_header(table: Table, rules: HeaderRules, has_header: bool | None) -> Table:
    if not table.raw or not len(table):
        return table
    top = range(min(TOP_ROWS, len(table)))
    named = None
    if has_header is not False:
        named = next((row for row in top if rules.has_known_names(table, row)), None)
    if named is not None and not all(_is_title(table, row, rules, named) for row in range(named)):
        if not has_header:
            raise table.error(
                named,
                f"{listing(table.row(named))} may be a header, but the rows above it look like"
                f" data. Add dataset.{rules.setting}=false if it is data too, or delete the lines"
                " that are not.",
            )
        named = None
    start = named
    if start is None:
        start = next((row for row in top if not _is_title(table, row, rules)), 0)
    if start:
        title = listing(filter(None, table.row(0)))
        more = f" and {start - 1} more" if start > 1 else ""
        table = table.without_top(start).said(f"skipped the title {title!r}{more}")
    if named is not None or (rules.starts_with_header(table) if has_header is None else has_header):
        return table.without_top(1).named(table.row(0), f"header on {table.place(0)}")

    # SNAP and numpy.savetxt write the names in the last comment.
    comment = "".join(table.comments[-1:]).lstrip("#% \t")
    mark = None if table.separator == " " else table.separator
    names = [name.strip() for name in comment.split(mark)]
    as_row = replace(table, columns=[pa.array([name]) for name in names], lines=table.lines[:1])
    if len(names) == table.width and rules.has_known_names(as_row, 0):
        return table.named(names, "header in a comment")
    return table.said("no header")


def _is_title(table: Table, row: int, rules: HeaderRules, header: int | None = None) -> bool:
    """A title starts with no id, and has one cell or stands apart from the header below it."""
    cells = list(filter(None, table.row(row)))
    if header is None:
        apart = len(cells) == 1 < table.width and bool(re.search(r"[^\W\d]", cells[0]))
    else:
        blank_between = table.lines[header] - table.lines[row] > header - row
        apart = blank_between or len(cells) < len(list(filter(None, table.row(header))))
    if not apart or rules.is_id(cells[0]):
        return False
    rest = table.take(np.r_[row, (row if header is None else header) + 1 : min(len(table), 10_000)])
    return not rest.recurs(0, cells[:1], range(min(2, table.width)))
