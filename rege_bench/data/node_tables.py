"""A user's tables of features, labels and split, keyed by node id in the first column."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from rege_bench.data.text_table import Layout, Numbers, Row, TextTable, column_name, is_number
from rege_bench.errors import require

ID_NAMES = ("id", "node", "nodeid", "nodes", "name", "nodename", "vertex", "index", "v1")
CLASS_NAMES = ("class", "category", "y", "target", "group", "community", "label")
SPLIT_NAMES = ("split", "part", "set", "subset", "role")
PARTS = {
    "train": 0,
    "training": 0,
    "val": 1,
    "valid": 1,
    "validation": 1,
    "dev": 1,
    "test": 2,
    "testing": 2,
}


class NodeTable:
    def __init__(self, path: Path) -> None:
        self.text = TextTable(path)

    def first_cells(self) -> set[str]:
        """Everything that may be an id. The first row is left out, since it may be a header."""
        return set([cells[0] for _, cells in self.text.rows()][1:])

    def _rows(
        self, graph_ids: Collection[str], looks_like_names: Callable[[Row], bool]
    ) -> tuple[list[str], Iterator[Row]]:
        """The names of the value columns, and the rows, each starting with its id."""

        def named(cells: list[str]) -> bool:
            ids = (
                cells[1:2]
                if not cells[0] and column_name("".join(cells[1:2])) in ID_NAMES
                else cells[:1]
            )
            return (
                any(cells[1:])
                and ids[0] not in graph_ids
                and (not ids[0] or column_name(ids[0]) in ID_NAMES)
            )

        layout = self.text.layout(
            named, lambda row: row[1][0] not in graph_ids and looks_like_names(row)
        )
        names = layout.names or [""] * self.text.width
        # R and pandas put their own row numbers before the ids.
        skip = int(len(names) > 2 and not names[0] and names[1] in ID_NAMES)
        return names[skip + 1 :], self._checked(layout, len(names), skip)

    def _checked(self, layout: Layout, width: int, skip: int) -> Iterator[Row]:
        seen: dict[str, tuple[int, int]] = {}
        repeats = 0
        for line, whole in self.text.data(layout, width):
            cells = whole[skip:]
            if not cells[0]:
                raise self.text.error(line, "the id is empty.")
            if (
                layout.names
                and any(layout.names)
                and [column_name(cell) for cell in whole[:2]] == layout.names[:2]
            ):
                raise self.text.error(line, "the header appears again. Delete the line.")
            first, content = seen.setdefault(cells[0], (line, hash(tuple(cells))))
            if first == line:
                yield line, cells
            elif content == hash(tuple(cells)):
                repeats += 1
            else:
                raise self.text.error(line, f"node {cells[0]!r} has other values on line {first}.")
        require(seen, f"{self.text.path} has no rows.")
        if repeats:
            self.text.notes.append(f"{self.text.path.name}: merged {repeats:,} repeated rows.")

    def features(self, graph_ids: Collection[str]) -> tuple[list[str], sp.csr_array]:
        def names(row: Row) -> bool:
            counting = row[1][1:] in (
                [str(k + start) for k in range(len(row[1]) - 1)] for start in (0, 1)
            )
            return not any(map(is_number, row[1][1:])) or (
                counting and not is_number(row[1][0]) and len(row[1]) > 3
            )

        header, rows = self._rows(graph_ids, names)
        ids: list[str] = []
        reader, columns, values = Numbers(self.text, "a feature"), [], []
        width = len(header)
        for line, cells in rows:
            if not ids:  # A spreadsheet may leave empty columns at the right.
                while width > 1 and not header[width - 1] and not cells[width]:
                    width -= 1
            if any(cells[width + 1 :]):
                raise self.text.error(line, f"more than the {width} features of the first row.")
            row = reader.read(cells[1 : width + 1], lambda _, line=line: line)  # type: ignore[misc]
            ids.append(cells[0])
            columns.append(np.flatnonzero(row))
            values.append(row[columns[-1]])
        reader.finish()
        starts = np.r_[0, np.cumsum([len(row) for row in columns])]
        return ids, sp.csr_array(
            (np.concatenate(values), np.concatenate(columns), starts), shape=(len(ids), width)
        )

    def _column(
        self, graph_ids: Collection[str], known: tuple[str, ...], chosen: str | None
    ) -> Iterator[tuple[int, str, str]]:
        """(line, id, text) for the rows in which the one value column is filled."""

        def names(row: Row) -> bool:
            value = "".join(row[1][1:2])
            return not is_number(value) and all(
                value not in cells[1:2] for _, cells in self.text.rows(row[0])
            )

        header, rows = self._rows(graph_ids, names)
        table = list(rows)
        used = [k for k in range(len(header)) if any(cells[k + 1] for _, cells in table)]
        if chosen is not None:
            used = [k for k, name in enumerate(header) if name == column_name(chosen)]
        elif len(used) > 1:
            used = [k for k in used if header[k] in known]
        if len(used) != 1:
            hint = (
                " Name it with dataset.label_column."
                if known is CLASS_NAMES and any(header)
                else ""
            )
            raise self.text.error(
                table[0][0], f"expected an id and one filled column of {known[0]} names.{hint}"
            )
        return ((line, cells[0], cells[used[0] + 1]) for line, cells in table if cells[used[0] + 1])

    def labels(self, graph_ids: Collection[str], column: str | None) -> dict[str, str]:
        return {node: name for _, node, name in self._column(graph_ids, CLASS_NAMES, column)}

    def split(self, graph_ids: Collection[str]) -> dict[str, int]:
        parts = {}
        for line, node, name in self._column(graph_ids, SPLIT_NAMES, None):
            if name.lower() not in PARTS:
                raise self.text.error(line, f"{name!r} is none of train, validation and test.")
            parts[node] = PARTS[name.lower()]
        return parts
