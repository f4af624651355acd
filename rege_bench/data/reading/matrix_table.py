"""An adjacency matrix that was saved as a table, with or without names."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rege_bench.data.reading.cells import as_ids, is_number, numbers_in
from rege_bench.data.reading.edge_header import named_ends
from rege_bench.data.reading.network import Network, counted, of_matrix, two_sided
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table, head_of, text_of
from rege_bench.errors import require


def matrix_network(table: Table, reading: Reading) -> Network | None:
    """None for a table that lists edges."""
    forced = reading.format == "matrix"
    has_ends = bool(table.names and named_ends(table.names)) and "v3" not in table.plain_names
    chosen = reading.format or reading.source_column or reading.target_column
    if not forced and (chosen or has_ends):
        return None
    names_on_top = not table.names and len(table) == table.width + 1 > 3
    if names_on_top and len(set(table.row(0))) == table.width:
        below = table.without_top(1).named(table.row(0), "names in the first row")
        if (found := matrix_network(below, reading)) is not None:
            return found

    label = _column_of_names(table)
    body = [k for k in range(table.width) if k != label]
    cells = [cell.lower() for k in body[:50] for cell in head_of(table.columns[k], 50)]
    if not forced and not all(is_number(cell) or cell in ("true", "false", "na") for cell in cells):
        return None
    square = len(table) == len(body)
    if not (forced or square):
        if label is not None and len(body) > 2 and not reading.weight_column:
            _refuse_two_sided_matrix(table, cells, reading)
        return None

    rows = None if label is None else as_ids(text_of(table.columns[label]))
    columns = as_ids(pa.array([table.names[k] for k in body])) if table.names else None
    same = rows is not None and columns is not None and set(rows) == set(columns)
    # pandas numbers the rows and the columns of any table alike.
    certain = forced or (same and len(body) > 1 and rows != counted(len(table)))
    if not (certain or len(body) > 2):
        return None
    matrix = _entries(table, body, reading)
    if not (certain or (same and len(body) > 3) or _is_adjacency(matrix)):
        return None
    if same and not reading.bipartite:
        matrix = matrix[:, np.asarray(pc.index_in(rows, columns))]
    network = of_matrix(table.name, matrix, reading, "an adjacency matrix")
    network = replace(network, how=(*table.how, *network.how))
    if rows is None and columns is None:
        return network

    if network.sides:
        ids = two_sided(network.sides, rows or counted(len(table)), columns or counted(len(body)))
    elif rows is None or columns is None or same:
        ids = rows or columns
    else:
        _require_one_side(table, matrix, reading)
        # A DataFrame's default index only counts the rows, which its columns name.
        ids = columns if not table.raw and rows.equals(counted(len(table))) else rows
    require(
        len(ids.drop_null().unique()) == len(ids),
        f"{table.name}: each row and each column of a matrix needs a name of its own.",
    )
    integers = label is not None and table.columns[label].type != pa.string()
    return replace(network, ids=ids, fixed=False, named=True, integer_ids=integers)


def _column_of_names(table: Table) -> int | None:
    if table.index is not None:
        return table.index
    one_too_many = table.width == len(table) + 1
    return 0 if one_too_many or not all(map(is_number, head_of(table.columns[0]))) else None


def _entries(table: Table, body: list[int], reading: Reading) -> np.ndarray:
    """An empty cell is 0."""
    matrix = np.empty((len(table), len(body)), dtype=np.float32, order="F")
    for place, k in enumerate(body):
        numbers, unread = numbers_in(table, k, reading)
        for row in unread[:1]:
            raise table.error(row, f"the matrix holds {table.row(row)[k]!r}, which is no number.")
        matrix[:, place] = np.where(np.isnan(numbers), 0, numbers)
    return matrix


def _is_adjacency(square: np.ndarray) -> bool:
    """A few edges with as many columns make a square too, but not one of these."""
    symmetric = len(square) > 3 and (square == square.T).all()
    binary = np.isin(square, (0, 1)).all()
    return bool(len(square) > 12 or symmetric or binary or not square.diagonal().any())


def _refuse_two_sided_matrix(table: Table, cells: list[str], reading: Reading) -> None:
    """Named rows of numbers of which many are 0 or blank are no list of edges."""
    slots = min(len(table), 50) * min(table.width - 1, 50)
    if 3 * sum(cell.strip("0.") not in ("", "false") for cell in cells) < 2 * slots:
        sides = "" if reading.bipartite else " dataset.bipartite=true"
        raise table.unclear(
            "this may be a matrix between two kinds of node, and not a list of edges.",
            f"If so, add dataset.format=matrix{sides}. If not, name the ends with"
            " dataset.source_column and dataset.target_column.",
        )


def _require_one_side(table: Table, matrix: np.ndarray, reading: Reading) -> None:
    """R names the rows 1, 2, 3 and the columns V1, V2, V3, but other names may mean two sides."""
    if reading.bipartite is None and (matrix != matrix.T).any() and matrix.diagonal().any():
        raise table.unclear(
            "the matrix has other names for its rows than for its columns.",
            "Add dataset.bipartite=true if they are two kinds of node, or dataset.bipartite=false"
            " if row k and column k are one node.",
        )
