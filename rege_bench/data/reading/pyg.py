"""PyTorch Geometric's `Data` as a network."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from rege_bench.data.base import chosen_masks
from rege_bench.data.reading.answers import parts_of
from rege_bench.data.reading.network import ByNode, Network, counted, of_matrix
from rege_bench.data.reading.options import Reading
from rege_bench.errors import require

NAME = "the graph"


def plain(values: Any) -> Any:
    """A tensor as an array, or as a sparse matrix if it is sparse. Anything else stays as it is."""
    if hasattr(values, "to_scipy"):  # The SparseTensor of torch_sparse.
        return values.to_scipy()
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    values = values.float() if "bfloat" in str(values.dtype) else values
    if str(values.layout) == "torch.strided":
        return values.numpy()
    entries = values.to_sparse_coo().coalesce()
    return sp.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), values.shape)


def of_pyg(graph: Any, reading: Reading, split_number: int | None) -> Network:
    kind = type(graph).__name__
    require(
        not hasattr(graph, "node_types"),
        f"A {kind} has several kinds of node. Convert it first, with its to_homogeneous().",
    )
    require(hasattr(graph, "stores"), f"A {kind} is no PyG Data. Of a dataset, pass dataset[0].")
    if "edge_index" in graph:
        network = _of_edge_index(graph, reading)
    else:
        key = next((key for key in ("adj_t", "adj") if key in graph), None)
        require(key, "This PyG Data has neither edge_index nor adj_t.")
        matrix = plain(graph[key])
        network = of_matrix(NAME, matrix.T if key == "adj_t" else matrix, reading, f"PyG's {key}")
    features, labels = (ByNode(key, plain(graph[key])) if key in graph else None for key in "xy")
    network = replace(network, features=features, labels=labels)
    if "train_mask" not in graph:
        require(not split_number, "This graph comes with no split. Leave dataset.split_number out.")
        return network
    n = len(network.ids)
    masks = [plain(graph.get(f"{part}_mask", np.zeros(n))) for part in ("train", "val", "test")]
    require(
        all(len(mask) == n for mask in masks), f"Each mask needs a row for each of {n:,} nodes."
    )
    # A dataset that ships several splits has one in each column.
    masks = [mask.reshape(n, -1) for mask in masks]
    if split_number is None and (count := masks[0].shape[1]) > 1:
        note = f"Used the first of the graph's {count} splits; dataset.split_number picks another."
        network = replace(network, notes=[note])
    members = dict(enumerate(chosen_masks(masks, split_number or 0)))
    return replace(network, split=ByNode("the masks", parts_of(members, n)))


def _of_edge_index(graph: Any, reading: Reading) -> Network:
    ends = np.asarray(plain(graph.edge_index))
    require(
        ends.ndim == 2 and 2 in ends.shape and not (ends % 1).any(),
        f"edge_index must hold integers in the shape [2, E], and its shape is {list(ends.shape)}.",
    )
    pairs = ends.T if len(ends) == 2 else ends
    require(
        len(pairs) == 0 or 0 <= pairs.min() <= pairs.max() < graph.num_nodes,
        "edge_index names a node that does not exist.",
    )
    weights, weighing = _weights(graph, len(pairs), reading)
    how = "PyG's edge_index" + ", given as [E, 2]" * (len(ends) != 2), weighing
    ids = counted(int(graph.num_nodes))
    return Network(NAME, ids, pairs.astype(np.int64), weights, how=how, fixed=True, named=False)


def _weights(graph: Any, count: int, reading: Reading) -> tuple[np.ndarray | None, str]:
    """`weight_column` names an attribute of the graph, or a column of its `edge_attr`."""
    chosen = reading.weight_column
    key = next((key for key in ("edge_weight", "weight", "edge_attr") if key in graph), None)
    if chosen is not None:
        key = "edge_attr" if isinstance(chosen, int) else chosen
    if reading.unweighted or key is None:
        return None, "unweighted"
    require(key in graph, f"This PyG Data has no {key}, but {', '.join(graph.keys())}.")
    values = np.asarray(plain(graph[key]), dtype=float)
    require(len(values) == count, f"{key} has {len(values):,} rows, for {count:,} edges.")
    values = values[:, None] if values.ndim == 1 else values
    if isinstance(chosen, int):
        require(1 <= chosen <= values.shape[1], f"edge_attr has no column {chosen}.")
        return values[:, chosen - 1], f"weights from column {chosen} of edge_attr"
    if values.shape[1:] == (1,) and (key != "edge_attr" or chosen or (values > 0).all()):
        return values[:, 0], f"weights from {key}"
    require(key == "edge_attr" and not chosen, f"{key} must hold one number for each edge.")
    return (
        None,
        "unweighted; ignored edge_attr, which is not one positive number an edge"
        " (dataset.weight_column picks a column of it)",
    )
