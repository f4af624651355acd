"""A table with one row a node: where its header is, and which column holds the ids."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.cells import MISSING, is_number
from rege_bench.data.reading.header import below_header
from rege_bench.data.reading.id_column import ID_NAMES, id_column, ids_in
from rege_bench.data.reading.network import Network
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import TOTALS, Table, head_of, plain_name, rows_where, text_of
from rege_bench.errors import require


@dataclass(frozen=True, eq=False)
class NodeTable:
    """`ids` names each row's node. `id_column` is None where rows go by position."""

    table: Table
    ids: pa.Array
    id_column: int | None

    @cached_property
    def value_columns(self) -> list[int]:
        """All columns but the ids and unnamed row numbers."""
        table, skipped = self.table, [self.id_column]
        if table.index is not None and table.plain_names[table.index] in ("", "unnamed0"):
            skipped.append(table.index)
        return [k for k in range(table.width) if k not in skipped]


def listed_ids(given: Iterable[object]) -> set[str]:
    """What may be ids in the tables among `given`. Their first rows may still be headers."""
    tables = {table for table in given if isinstance(table, Table) and table.width}
    columns = (table.columns[table.index or 0 if table.keyed else 0][1:] for table in tables)
    return {cell for column in columns for cell in text_of(column).drop_null().to_pylist()}


def node_table(table: Table, network: Network, reading: Reading) -> NodeTable:
    table = below_header(table, _NodeHeader(network, reading), reading.node_header)
    require(len(table), f"{table.name} has no rows.")
    k = id_column(table, network, reading)
    if k is None:
        ids = network.ids_by_position(len(table))
        assert ids is not None
        return NodeTable(table.said(f"no ids, so its rows are the nodes {ids[0]} on"), ids, None)
    ids = ids_in(table, k, network)
    for row in rows_where(ids.is_null())[:1]:
        raise table.error(
            row, f"the id in {table.title(k)} is empty. Delete a row of units or notes."
        )
    _refuse_other_rows(table, k, ids, network)
    table = table if table.keyed else table.said(f"ids from {table.title(k)}")
    return _without_repeats(NodeTable(table, ids, k))


@dataclass(frozen=True)
class _NodeHeader:
    network: Network
    reading: Reading
    setting = "node_header"

    def is_id(self, cell: str) -> bool:
        spellings = [cell, re.sub(r"\.0+$", "", cell)]
        spellings += [f"{side}:{cell}" for side in self.network.sides or ()]
        return bool(cell) and pc.is_in(self.network.ids, pa.array(spellings)).true_count > 0

    def has_known_names(self, table: Table, row: int) -> bool:
        settings = self.reading.id_column, self.reading.label_column, self.reading.split_column
        asked = {plain_name(name) for name in settings if isinstance(name, str)} - {"none"}
        cells, known = table.row(row), {*ID_NAMES, "label", "class", "split", *asked}
        named = [k for k, cell in enumerate(cells) if plain_name(cell) in known][:1]
        return bool(named) and not (
            is_number(cells[0])
            or any(map(self.is_id, filter(re.compile(r"\D").search, cells[:3])))
            or table.recurs(row, [cells[named[0]]], named)
        )

    def starts_with_header(self, table: Table) -> bool:
        cells, below = table.row(0), table.without_top(1)
        if not len(below):
            return False
        counting = [[str(first + k) for k in range(len(cells))] for first in (0, 1)]
        if cells == counting[0]:  # The names that pandas makes up, or a row of node 0.
            first = head_of(below.columns[0])
            if table.width > 1 and all(map(str.isdigit, first)) and len(set(first)) == len(first):
                return table.recurs(0, ["0"], [0])
            return table.width > 2 or bool(self.network.ids_by_position(len(below), exactly=True))
        words = sum(map(_is_word_above_numbers, cells[:200], below.columns))
        if self.is_id(cells[0]):
            return words > 1
        numbered = len(cells) > 3 and cells[1:] in [numbers[:-1] for numbers in counting]
        if words or not cells[0] or (numbered and not is_number(cells[0])):
            return True
        return not any(
            is_number(cell) or self.is_id(cell) or table.recurs(0, [cell], [k])
            for k, cell in enumerate(cells[:20])
        )


def _is_word_above_numbers(cell: str, column: pa.Array) -> bool:
    filled = [below for below in head_of(column, 50) if not re.match(MISSING, below)]
    is_word = cell and not (is_number(cell) or re.match(MISSING, cell))
    return bool(is_word and filled and all(map(is_number, filled)))


def _refuse_other_rows(table: Table, k: int, ids: pa.Array, network: Network) -> None:
    """A second header and a row of totals would become nodes without edges."""
    if not (table.raw and table.names):
        return
    last = ids[-1].as_py()
    known = pc.is_in(pa.array([table.names[k], last]), network.ids).to_pylist()
    for row in () if known[0] else rows_where(pc.equal(ids, table.names[k]))[:1]:
        raise table.error(row, "the header appears again. Delete the line.")
    if plain_name(last) in TOTALS and not known[1]:
        raise table.error(-1, f"{last} is no node of the graph, but a row of totals. Delete it.")


def _without_repeats(rows: NodeTable) -> NodeTable:
    table, codes = rows.table, np.asarray(rows.ids.dictionary_encode().indices)
    if codes.max() + 1 == len(table):
        return rows
    kept = np.unique(codes, return_index=True)[1]
    first = kept[codes]
    for k in rows.value_columns:
        cells = text_of(table.columns[k]).fill_null("")
        for row in rows_where(pc.not_equal(cells, cells.take(first)))[:1]:
            node, earlier = rows.ids[row].as_py(), table.place(first[row])
            raise table.error(row, f"node {node!r} has other values on {earlier}.")
    table = table.take(kept).said(f"merged {len(table) - len(kept):,} repeated rows")
    return replace(rows, table=table, ids=rows.ids.take(kept))
