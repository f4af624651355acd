"""A user's edge list. Ids are text."""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from rege_bench.data.text_table import Numbers, Row, TextTable, column_name, is_number
from rege_bench.errors import RegeError

ENDS = (
    ("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("src", "tgt"),
    ("source", "destination"), ("citing", "cited"), ("1", "2"), ("v1", "v2"), ("x1", "x2"),
)  # fmt: skip
WEIGHTS = ("weight", "edgeweight", "value", "count", "strength", "v3", "x3")


@dataclass(frozen=True)
class EdgeList:
    """`pairs` (k × 2) are positions in `ids`."""

    path: Path
    ids: np.ndarray
    pairs: np.ndarray
    lines: np.ndarray
    weights: np.ndarray | None
    notes: list[str]

    def among(self, ids: np.ndarray) -> np.ndarray:
        """The pairs as positions in another list of ids."""
        pairs = pd.Index(ids).get_indexer(self.ids)[self.pairs]
        for row, end in np.argwhere(pairs < 0)[:1]:
            node = self.ids[self.pairs[row, end]]
            raise RegeError(
                f"{self.path}, line {self.lines[row]}: the dataset has no node {node!r}."
            )
        return np.asarray(pairs)


def _named_ends(cells: list[str]) -> tuple[int, int] | None:
    """The columns of an edge's two ends, for names such as Source, FromNodeId or node_1."""
    names = [column_name(cell) for cell in cells]
    stems = [
        "" if name.isdigit() else re.sub("node|vertex|index|name|id", "", name) for name in names
    ]
    return next(
        ((stems.index(a), stems.index(b)) for a, b in ENDS if a in stems and b in stems), None
    )


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


class _HeaderJudge:
    """Tells a header from an edge by whether its cells are, or look like, the file's other ids."""

    def __init__(self, table: TextTable, known_ids: Collection[str]) -> None:
        self._table, self._known = table, set(known_ids)

    def _others(self, line: int) -> set[str]:
        return {cell for _, cells in self._table.rows(line) for cell in cells[:2]}

    def by_name(self, cells: list[str]) -> bool:
        ends = _named_ends(cells)
        if ends is None:
            return False
        names = {cells[end] for end in ends}
        if not any(re.search(r"\d", name) for name in names):
            return not names <= self._known
        # "v1,v2" is R's header, unless the nodes are called v3, v4 and so on.
        others = [
            cell
            for _, row in itertools.islice(self._table.rows(), 50)
            if row != cells
            for cell in row[:2]
        ]
        return not (names & self._known or {*map(_shape, names)} & {*map(_shape, others)})

    def by_content(self, row: Row) -> bool:
        line, cells = row
        ends, below = set(cells[:2]), next(self._table.rows(line), (0, cells))[1]
        if not cells[0] or (
            len(below) == len(cells) == 3
            and is_number(below[2])
            and re.match(r"[^\W\d]{4}", cells[2])
        ):
            return True
        if ends & self._known or all(map(is_number, ends)):
            return False
        others = self._others(line)
        if ends & others or not others or {*map(_shape, ends)} <= {*map(_shape, others)}:
            return False
        if all(map(is_number, others)) or others <= self._known:
            return True
        raise self._table.error(
            line,
            f"{' and '.join(cells[:2])} may be a header or an edge. Add dataset.header=true or"
            " dataset.header=false, or name the columns source and target.",
        )


def read_edge_list(
    path: Path, known_ids: Collection[str] = (), header: bool | None = None
) -> EdgeList:
    table = TextTable(path)
    judge = _HeaderJudge(table, known_ids)
    layout = table.layout(
        lambda cells: header is not False and judge.by_name(cells),
        lambda row: judge.by_content(row) if header is None else header,
    )
    names = layout.names
    if names is None:
        top = list(itertools.islice(table.rows(layout.after), 200))
        width = 3 if any(any(cells[2:]) for _, cells in top) else 2
        source, target, weight = 0, 1, 2 if width == 3 else None
    else:
        width = len(names)
        source, target = _named_ends(names) or ((1, 2) if width > 2 and not names[0] else (0, 1))
        weight = next(
            (
                k
                for word in WEIGHTS
                for k, name in enumerate(names)
                if name.startswith(word)
                and k not in (source, target)
                and (word == "weight" or name == word)
            ),
            None,
        )
        if ignored := [
            name for k, name in enumerate(names) if name and k not in (source, target, weight)
        ]:
            table.notes.append(
                f"{path.name}: ignored the columns {', '.join(ignored)}. Weights go in a column"
                " named weight."
            )

    numbers: dict[str, int] = {}
    ends, lines, weight_cells = [], [], []
    for line, cells in table.data(layout, width):
        if not (cells[source] and cells[target]):
            raise table.error(line, "an edge needs two ids.")
        ends.append(numbers.setdefault(cells[source], len(numbers)))
        ends.append(numbers.setdefault(cells[target], len(numbers)))
        lines.append(line)
        if weight is not None:
            weight_cells.append(cells[weight])
    pairs = np.array(ends, dtype=np.int64).reshape(-1, 2)
    for node, number in numbers.items():
        repeated_header = (
            names is not None
            and node[:1].isalpha()
            and column_name(node) == names[source]
            and node not in known_ids
        )
        if repeated_header or (
            node[0] in "#%" and node[1:] in numbers and number not in pairs[:, 1]
        ):
            line = lines[int(np.argmax((pairs == number).any(axis=1)))]
            raise table.error(
                line,
                f"{node} may be an id, or a comment or second header. Delete the line, or list the"
                " node in the labels.",
            )
    weights = _weights(table, weight_cells, lines) if any(weight_cells) else None
    return EdgeList(
        path, np.array(list(numbers), dtype=object), pairs, np.array(lines), weights, table.notes
    )


def _weights(table: TextTable, cells: list[str], lines: list[int]) -> np.ndarray:
    reader = Numbers(table, "the weight")
    weights = reader.read(cells, lines.__getitem__)
    reader.finish()
    for k in np.flatnonzero(weights < 0)[:1]:
        raise table.error(lines[k], f"the weight {cells[k]} is negative.")
    return weights
