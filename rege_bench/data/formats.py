"""The field's binary formats: NumPy's npz and npy, and MATLAB's mat. None is ever unpickled."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from rege_bench.data.base import Data, from_matrices
from rege_bench.data.cleaning import require_nodes
from rege_bench.errors import RegeError

# What papers' files call their variables, in lower case.
ADJACENCY = ("network", "adj", "adjacency", "a", "w", "net", "graph")
EDGES = ("edges", "edge_index", "edge_list")
FEATURES = ("attributes", "attr_matrix", "features", "node_features", "node_feat", "attrb", "x")
LABELS = ("label", "labels", "node_labels", "node_label", "gnd", "y")


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Parsers raise errors of every type on a damaged file. Each becomes one line that names it."""
    try:
        yield
    except RegeError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        cause = f"it lacks {cause}" if isinstance(error, KeyError) else cause
        raise RegeError(f"{name} is not {kind}: {cause or type(error).__name__}") from error


@dataclass(frozen=True)
class GraphArrays:
    """`how` says which of a file's variables these are."""

    adjacency: Any
    features: Any = None
    labels: Any = None
    how: str = "one matrix"


def _found(variables: Mapping[str, Any], names: tuple[str, ...]) -> str | None:
    spelled = {name.lower(): name for name in variables}
    return next((spelled[name] for name in names if name in spelled), None)


def _graph_among(variables: Mapping[str, Any]) -> GraphArrays:
    features, labels = _found(variables, FEATURES), _found(variables, LABELS)
    name = _found(variables, ADJACENCY) or _found(variables, EDGES)
    if name is None:
        shapes = {
            key: np.shape(variables[key]) for key in variables if key not in (features, labels)
        }
        square = [
            key for key, shape in shapes.items() if len(shape) == 2 and shape[0] == shape[1] > 1
        ]
        if len(square) != 1:
            raise ValueError(
                f"its variables are {', '.join(variables)}, and {len(square) or 'none'} of them"
                " could be the adjacency matrix. Save that one under the name adj."
            )
        name = square[0]
    roles = {"edges": name, "features": features, "labels": labels}
    how = ", ".join(f"{role} from {key}" for role, key in roles.items() if key)
    adjacency = variables[name]
    by_node = [variables[key] if key else None for key in (features, labels)]
    if name.lower() in EDGES and 2 in adjacency.shape:
        ends = adjacency if adjacency.shape[0] == 2 else adjacency.T
        n = next((len(rows) for rows in by_node if rows is not None), int(ends.max()) + 1)
        require_nodes(n)
        weights = variables.get("edge_weight", np.ones(ends.shape[1]))
        adjacency = sp.coo_array((weights, tuple(ends)), shape=(n, n))
    return GraphArrays(adjacency, by_node[0], by_node[1], how)


def matrix_in(file: IO[bytes]) -> Any:
    """The array of an npy file, or of an npz file that holds only one. None if it holds more."""
    found = np.load(file, allow_pickle=False)
    if isinstance(found, np.ndarray):
        return found
    if "format" not in found:
        return found[found.files[0]] if len(found.files) == 1 else None
    file.seek(0)
    matrix = sp.load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return matrix


def npz_arrays(file: IO[bytes]) -> GraphArrays:
    """Nettack's layout, a matrix from `scipy.sparse.save_npz`, or arrays with the usual names."""
    arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
    if "format" in arrays:
        file.seek(0)
        return GraphArrays(matrix_in(file))
    if "adj_data" not in arrays:
        return _graph_among(arrays)

    def matrix(prefix: str) -> sp.csr_array:
        parts = ("data", "indices", "indptr", "shape")
        data, indices, indptr, shape = (arrays[prefix + part] for part in parts)
        result = sp.csr_array((data, indices, indptr), shape=shape)
        result.check_format()
        return result

    features = matrix("attr_") if "attr_data" in arrays else arrays.get("attr_matrix")
    return GraphArrays(matrix("adj_"), features, arrays.get("labels"), "Nettack's layout")


def mat_arrays(file: IO[bytes]) -> GraphArrays:
    found = scipy.io.loadmat(file, spmatrix=False)
    if "Problem" in found:  # SuiteSparse keeps its matrix in a struct.
        found = {"A": found["Problem"]["A"][0, 0]}
    return _graph_among({name: found[name] for name in found if not name.startswith("__")})


def read_npz(path: Path, *, weighted: bool) -> Data:
    with parsing(str(path), "a readable npz graph"), path.open("rb") as file:
        found = npz_arrays(file)
        return from_matrices(found.adjacency, found.features, found.labels, weighted=weighted)


def read_mat(path: Path, *, weighted: bool, label_is_anomaly: bool = False) -> Data:
    with parsing(str(path), "a readable mat graph"), path.open("rb") as file:
        found = mat_arrays(file)
        classes = None if label_is_anomaly else found.labels
        data = from_matrices(found.adjacency, found.features, classes, weighted=weighted)
        return replace(data, anomalies=found.labels.ravel() > 0) if label_is_anomaly else data
