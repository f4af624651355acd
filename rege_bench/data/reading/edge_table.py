"""A table as a graph: one edge a row, or an adjacency matrix."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading import edge_columns
from rege_bench.data.reading.cells import MISSING, is_number, numbers_in
from rege_bench.data.reading.edge_header import LIKELY_ENDS, EdgeHeader, named_ends, stem
from rege_bench.data.reading.header import below_header
from rege_bench.data.reading.matrix_table import matrix_network
from rege_bench.data.reading.network import Network, coded, two_sided
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import (
    TOTALS,
    Table,
    head_of,
    listing,
    plain_name,
    rows_where,
    text_of,
)

# Two columns that are named after different ones of these hold different kinds of node.
KINDS = (
    "user|customer|client|buyer|reviewer|member|person|student|patient|author|actor|employee",
    "movie|film|item|product|book|song|track|artist|game|anime|business|merchant|store|article"
    "|paper|post|video|page|course|group|event|tag|project|company|venue|recipe",
    "drug|compound", "disease", "gene|protein",
)  # fmt: skip


def edge_network(table: Table, reading: Reading, known_ids: Collection[str] = ()) -> Network:
    table = below_header(table, EdgeHeader(reading, known_ids), reading.header)
    if not len(table):
        return Network(table.name, pa.array([], pa.string()), np.zeros((0, 2), int))
    if (matrix := matrix_network(table, reading)) is not None:
        return matrix
    if not table.names and len(table) == 2 and table.width > 4 and not reading.source_column:
        rows = [("row 1", table.row(0)), ("row 2", table.row(1))]  # A saved edge_index.
        table = Table.of_columns(table.name, rows, "one edge a column")
    table = _with_cytoscape_ends(table)
    ends = edge_columns.end_columns(table, reading)
    columns, titles = [text_of(table.columns[k]) for k in ends], [table.title(k) for k in ends]
    _check_rows(table, columns, titles)
    weights, weighing = edge_weights(table, ends, reading)

    sides, notes, declared = None, [], edge_columns.konect_kind(table) == "bip"
    if declared if reading.bipartite is None else reading.bipartite:
        named = table.names and titles[0] != titles[1]
        sides = (titles[0], titles[1]) if named else ("source", "target")
        (left, (sources,)), (right, (targets,)) = map(coded, columns)
        ids, targets = two_sided(sides, left, right), targets + len(left)
    else:
        ids, (sources, targets) = coded(*columns)
        _refuse_stray_lines(table, ids, sources, targets, known_ids)
        notes = _odd_ids(table, columns, ids, known_ids)
        if reading.bipartite is None:
            notes += _one_kind_of_node(table, ends, ids, sources, targets)
    return Network(
        table.name,
        ids,
        np.stack([sources, targets], axis=1),
        weights,
        _declared_direction(table),
        (f"{len(table):,} edges from {' to '.join(titles)}", *table.how, *weighing),
        notes,
        integer_ids=table.in_memory and all(table.columns[k].type != pa.string() for k in ends),
        sides=sides,
    )


def _with_cytoscape_ends(table: Table) -> Table:
    """Cytoscape's edge table has the ends only within each edge's name, as in "a (pp) b"."""
    if not (table.names and table.matches("interaction")) or named_ends(table.names):
        return table
    for k in table.matches("name")[:1]:
        parts = pc.extract_regex(text_of(table.columns[k]), r"^(?P<a>.+) \(.+\) (?P<b>.+)$")
        if not parts.null_count:
            columns, names = [*table.columns, *parts.flatten()], [*table.names, "source", "target"]
            return replace(table, columns=columns, names=names)
    return table


def _check_rows(table: Table, ends: list[pa.Array], titles: list[str]) -> None:
    """Refuse what a spreadsheet's author adds, and what would pass for an edge."""
    if table.raw and table.names:
        for row in rows_where(pc.and_(*map(pc.equal, ends, titles)))[:1]:
            raise table.error(row, "the header appears again. Delete the line.")
        last = table.row(-1)[0]
        if plain_name(last) in TOTALS and not table.recurs(-1, [last], (0, 1)):
            raise table.error(-1, f"{last} starts a row of totals, and no edge. Delete it.")
    for row in rows_where(pc.or_(*(column.is_null() for column in ends)))[:1]:
        raise table.error(row, "an edge needs two ids. Delete a row of units or notes.")


def edge_weights(
    table: Table, ends: list[int], reading: Reading, blank: float | None = None
) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """The weights, and what the summary says of them. `blank` is the weight of an empty cell."""
    k, optional = edge_columns.weight_column(table, ends, reading)
    weights = None
    if k is not None:
        weights, unread = numbers_in(table, k, reading)
        if blank is not None:
            weights = np.where(np.isnan(weights), blank, weights)
        faults = np.r_[unread, np.flatnonzero(~((weights >= 0) & (weights < 1e18)))]
        if len(faults) and optional:
            k = weights = None
        elif len(faults):
            row, cell = faults.min(), table.row(faults.min())[k]
            fault = f"is {repr(cell) if cell else 'empty'}, which is no finite number below 1e18"
            raise table.error(
                row,
                f"the weight {f'{cell} is negative' if weights[row] < 0 else fault}. To go without"
                " weights, add dataset.weight_column=none.",
            )
    how = "unweighted" if k is None else f"weights from {table.title(k)}"
    unused = [other for other in range(table.width) if other not in (*ends, k, table.index)]
    if not unused:
        return weights, (how,)
    if k is None and not reading.unweighted:
        how += " (dataset.weight_column names a column of weights)"
    titles = [table.title(other) for other in unused]
    for place, other in enumerate(unused[:8]):
        if edge_columns.holds_times(table.columns[other]):
            titles[place] += ", which looks like times"
    return weights, (how, f"ignored {listing(titles)}")


def _declared_direction(table: Table) -> bool | None:
    """What KONECT's first line, SNAP's comments or Gephi's column Type say."""
    if kind := edge_columns.konect_kind(table):
        return kind == "asym"
    comments = "\n".join(table.comments).lower()
    said = set(re.findall(r"(?m)^# ((?:un)?directed) graph", comments))
    for k in table.matches("type")[:1]:
        said = {cell.lower() for cell in head_of(table.columns[k])}
    return said == {"directed"} if said in ({"directed"}, {"undirected"}) else None


def _refuse_stray_lines(
    table: Table, ids: pa.Array, sources: np.ndarray, targets: np.ndarray, known: Collection[str]
) -> None:
    """Refuse a row that may be a comment whose mark has no space after it."""
    marked = rows_where(pc.match_substring_regex(ids, "^[#%]"))
    if not (table.separator and len(marked)) or np.isin(targets, marked).any():
        return
    bare = pc.is_in(pc.utf8_slice_codeunits(ids.take(marked), 1), ids).to_pylist()
    for number, is_node in zip(marked, bare, strict=True):
        node = ids[number].as_py()
        if (is_node or table.separator == " ") and node not in known:
            raise table.error(
                int(np.argmax(sources == number)),
                f"{node} may be an id, or start a comment. Put a space after its first character,"
                " or list the node in a node table.",
            )


def _odd_ids(
    table: Table, ends: list[pa.Array], ids: pa.Array, known: Collection[str]
) -> list[str]:
    """Among whole numbers, NA is no name but a missing id, and other spellings are suspect."""
    odd = ids.filter(pc.invert(pc.ascii_is_decimal(pc.utf8_ltrim(ids, "-"))))
    if not len(odd):
        return []
    few = 4 * len(odd) <= len(ids)
    for pattern, cause in (
        (MISSING if few else "^$", "stands for a missing id, and an edge needs two ids."),
        (r"^\d\.\d{1,5}E\+1[1-9]$", "is an id that a spreadsheet rounded. Export the ids as text."),
    ):
        for cell in odd.filter(pc.match_substring_regex(odd, pattern))[:1].to_pylist():
            if cell not in known:
                row = rows_where(pc.or_(*(pc.equal(column, cell) for column in ends)))[0]
                raise table.error(row, f"{cell} {cause}")
    note = f"{table.name}: most ids are whole numbers, but not {listing(odd[:3].to_pylist())}."
    return [note] if few else []


def _one_kind_of_node(
    table: Table, ends: list[int], ids: pa.Array, sources: np.ndarray, targets: np.ndarray
) -> list[str]:
    """Users and films are often both numbered from 1, and would then be merged unnoticed."""
    if not all(map(is_number, head_of(ids))):
        return []
    seen = [np.bincount(codes, minlength=len(ids)) > 0 for codes in (sources, targets)]
    shared = int((seen[0] & seen[1]).sum())
    stems = [stem(table.plain_names[k]) for k in ends]
    kinds = {
        next((kind for kind in KINDS if re.fullmatch(f"({kind})s?", one)), None) for one in stems
    }
    titles = " and ".join(table.title(k) for k in ends)
    if shared and len(kinds - {None}) == 2:
        raise table.unclear(
            f"{titles} look like two kinds of node, but {shared:,} ids stand in both.",
            "Add dataset.bipartite=true to keep them apart, or dataset.bipartite=false if an id"
            " is the same node in both.",
        )
    fewer, more = sorted(side.sum() for side in seen)
    nested = shared == fewer < 0.7 * more and (sources == targets).any()
    unusual = all(stems) and not named_ends(table.names or [], LIKELY_ENDS)
    if shared and (nested or unusual):
        return [
            f"{table.name}: an id in both {titles} counts as one node. If they are two kinds of"
            " node, add dataset.bipartite=true."
        ]
    return []
