"""A graph as it was read, before its node tables are joined to it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from rege_bench.data.cleaning import require_nodes
from rege_bench.data.reading.cells import as_ids
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, listing
from rege_bench.errors import RegeError, require


@dataclass(frozen=True, eq=False)
class ByNode:
    """A matrix's rows or a list's items, one for each of `ids`. Without ids they go by position.

    `column` is the name that the values had in a table, and `follows` a table with the same rows.
    """

    name: str
    values: Any
    ids: pa.Array | None = None
    column: str | None = None
    follows: Table | None = None
    note: str | None = None

    def __len__(self) -> int:
        return len(self.values) if isinstance(self.values, list) else int(self.values.shape[0])


@dataclass(frozen=True, eq=False)
class Network:
    """`pairs` (k × 2) are positions in `ids`, which are text.

    An edge list is open: its nodes get sorted, and a node table may add some. A matrix or a Python
    graph is `fixed`, with its own nodes in its own order. `nodes` holds these as the user's
    objects, and `named` is false where they are only positions. `directed` is None where the
    source does not say. In a two-sided graph, either the ids start with the names of their `sides`,
    or `second_side` lists those of one.
    """

    name: str
    ids: pa.Array
    pairs: np.ndarray
    weights: np.ndarray | None = None
    directed: bool | None = None
    how: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    fixed: bool = False
    named: bool = True
    nodes: list[Any] | None = None
    integer_ids: bool = False
    sides: tuple[str, str] | None = None
    second_side: pa.Array | None = None
    features: Table | ByNode | None = None
    labels: ByNode | None = None
    split: ByNode | None = None

    @cached_property
    def _numbers(self) -> np.ndarray | None:
        """The ids as numbers, if all of them are plain whole numbers."""
        whole = pc.match_substring_regex(self.ids, r"^(0|[1-9]\d{0,17})$")
        if not len(self.ids) or whole.false_count:
            return None
        return np.asarray(self.ids.cast(pa.int64()))

    def ids_by_position(self, rows: int, *, exactly: bool = False) -> pa.Array | None:
        """The nodes of that many rows which have no ids, or None if that is not plain."""
        if self.fixed:
            return self.ids if rows == len(self.ids) else None
        if self._numbers is None:
            return None
        first, last = min(self._numbers.min(), 1), self._numbers.max()
        fits = last - first + 1 == rows or (first == 0 and last < rows and not exactly)
        return counted(rows, first) if fits else None

    def placed(self, given: ByNode) -> ByNode:
        if given.ids is not None:
            return given
        ids = self.ids_by_position(len(given))
        if ids is not None:
            return replace(given, ids=ids, note=self._order_note(given.name, ids))
        nodes = f"{len(self.ids):,} nodes"
        if self.fixed and isinstance(given.values, list):
            raise RegeError(f"{given.name}: {len(given):,} labels for {nodes}.")
        cause = f"{given.name}: there are {len(given):,} rows, and the graph has {nodes}."
        advice = (
            " Rows without ids fit only nodes numbered 0 to n − 1, or 1 to n. Give each its id."
        )
        raise RegeError(cause if self.fixed else cause + advice)

    def _order_note(self, name: str, ids: pa.Array) -> str | None:
        if not self.fixed:
            return f"{name}: no ids, so its {len(ids):,} rows are the nodes from {ids[0]} on."
        if self._numbers is None or (np.diff(self._numbers) > 0).all():
            return None
        return (
            f"Warning: the rows of {name} follow the graph's own order of nodes, which starts"
            f" {listing(ids[:5], 5)}. If row k is meant for node k, give a mapping by node, such"
            f" as dict(enumerate({name}))."
        )


def counted(count: int, first: int = 0) -> pa.Array:
    require_nodes(count)
    return pa.array(np.arange(first, first + count)).cast(pa.string())


def coded(*columns: pa.Array) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct ids of some columns of text, and each column as positions among them."""
    together = pa.chunked_array(columns, pa.string()).dictionary_encode()
    if not len(together):
        return pa.array([], pa.string()), [np.arange(0) for _ in columns]
    ids = together.chunk(together.num_chunks - 1).dictionary
    codes = np.concatenate([chunk.indices for chunk in together.chunks])
    if (plain := as_ids(ids)) is not ids:
        merged = plain.dictionary_encode()
        ids, codes = merged.dictionary, np.asarray(merged.indices)[codes]
    require_nodes(len(ids))
    return ids, np.split(codes, np.cumsum([len(column) for column in columns[:-1]]))


def two_sided(sides: tuple[str, str], *ids: pa.Array) -> pa.Array:
    """Each side's ids behind its name, as in user:1 and film:1."""
    parts = zip(sides, ids, strict=True)
    return pa.concat_arrays([pc.binary_join_element_wise(side, own, ":") for side, own in parts])


def of_matrix(name: str, matrix: Any, reading: Reading, how: str, first: int = 0) -> Network:
    """Nodes are numbered from `first`. In a two-sided graph, the rows are one side."""
    require(np.ndim(matrix) == 2, f"{name}: a matrix has two axes, and this has {np.ndim(matrix)}.")
    rows, columns = matrix.shape
    require(
        rows == columns or reading.bipartite,
        f"{name}: an adjacency matrix must be square, and this is {rows:,} × {columns:,}. If its"
        " rows and columns are two kinds of node, add dataset.bipartite=true.",
    )
    ids, sides = counted(rows, first), ("row", "column") if reading.bipartite else None
    entries = sp.coo_array(matrix if sp.issparse(matrix) else np.asarray(matrix, dtype=float))
    pairs, weights = np.stack([entries.row, entries.col], axis=1), entries.data
    if sides:
        ids, pairs = two_sided(sides, ids, counted(columns, first)), pairs + np.array([0, rows])
    require(weights.dtype.kind != "c", f"{name}: the matrix holds complex numbers.")
    require(
        reading.unweighted or not (weights < 0).any(),
        f"{name}: the matrix has negative entries, which cannot be weights. To take every entry"
        " but 0 for an edge, add dataset.weight_column=none.",
    )
    weights = weights != 0 if reading.unweighted else weights
    named = bool(first or sides)
    return Network(name, ids, pairs, weights, how=(how,), fixed=True, named=named, sides=sides)
