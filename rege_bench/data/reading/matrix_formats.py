"""Graphs in the formats of matrices, which SciPy and NumPy parse."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.io

from rege_bench.data import formats
from rege_bench.data.cleaning import require_nodes
from rege_bench.data.reading.edge_table import edge_network
from rege_bench.data.reading.network import ByNode, Network, of_matrix
from rege_bench.data.reading.options import Reading
from rege_bench.data.reading.table import Table

FORMATS = ("mtx", "npy", "npz", "mat")


def read_mtx(content: bytes) -> Any:
    # Network Repository writes the banner with one per cent sign.
    content = b"%%" + content.lstrip(b"\xef\xbb\xbf% \t\r\n")
    rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
    require_nodes(max(rows, columns))
    if entries > 2 * len(content):
        raise ValueError(f"it declares {entries:,} entries, and holds far fewer.")
    return scipy.io.mmread(io.BytesIO(content), spmatrix=False)


def of_array(name: str, array: Any, reading: Reading, how: str) -> Network:
    """A square array is an adjacency matrix, and two rows or columns of integers are edges."""
    shape = np.shape(array)
    listed = isinstance(array, np.ndarray) and array.dtype.kind in "iuUO" and array.ndim == 2
    if not listed or shape[0] == shape[1] or 2 not in shape or reading.format == "matrix":
        return of_matrix(name, array, reading, how)
    sources, targets = array.T if shape[1] == 2 else array
    return edge_network(Table.of_columns(name, [("source", sources), ("target", targets)]), reading)


def read_matrix_graph(name: str, format: str, content: bytes, reading: Reading) -> Network:
    if format == "mtx":
        return of_matrix(name, read_mtx(content), reading, "Matrix Market", first=1)
    if format == "npy":
        return of_array(name, formats.matrix_in(io.BytesIO(content)), reading, "npy")
    arrays = (formats.npz_arrays if format == "npz" else formats.mat_arrays)(io.BytesIO(content))
    features, labels = (
        None if values is None else ByNode(name, values)
        for values in (arrays.features, arrays.labels)
    )
    network = of_matrix(name, arrays.adjacency, reading, f"{format}, {arrays.how}")
    return replace(network, features=features, labels=labels)
