"""Graphs that someone else attacked, read as flips of the clean graph."""

from pathlib import Path

import numpy as np

from rege_bench.data.base import Data, undirected
from rege_bench.data.download import fetch
from rege_bench.data.formats import read_mat, read_npz
from rege_bench.errors import require
from rege_bench.graph import Graph, upper_pairs
from rege_bench.settings import Settings

PROGNN_RATES = (0.05, 0.1, 0.15, 0.2, 0.25)


class GivenAttack(Settings):
    def attacked(self, data: Data) -> Graph:
        raise NotImplementedError

    def with_its_split(self, data: Data) -> Data:
        return data

    def targets(self, data: Data) -> np.ndarray | None:
        """The nodes to score on, if they are not all the test nodes."""
        return None

    def flips(self, data: Data) -> np.ndarray:
        return upper_pairs((self.attacked(data).adjacency != 0) != (data.graph.adjacency != 0))


class NoAttack(GivenAttack):
    def attacked(self, data: Data) -> Graph:
        return data.graph


class ProGnnMeta(GivenAttack):
    """The Metattack graphs published with Pro-GNN (Jin et al., KDD 2020)."""

    rate: float = 0.1

    def attacked(self, data: Data) -> Graph:
        rates = ", ".join(map(str, PROGNN_RATES))
        require(
            self.rate in PROGNN_RATES,
            f"attack=prognn_meta exists at the rates {rates}. For {self.rate}, use attack=meta.",
        )
        require(
            data.benchmark,
            "attack=prognn_meta was made for Pro-GNN's split of the largest component of cora, "
            "citeseer, cora_ml, polblogs or pubmed. For any other graph or split, use attack=meta.",
        )
        path = fetch(f"ChandlerBang/Pro-GNN/meta/{data.benchmark}_meta_adj_{self.rate}.npz")
        return read_npz(path, weighted=False).graph


class AttackedFile(GivenAttack):
    """A whole attacked graph: a matrix (npz, mat), or an edge list.

    A matrix, and an edge list for a built-in graph, number the nodes from 0 after `dataset.lcc`.
    An edge list for `dataset=files` uses that graph's ids.
    """

    path: Path

    def attacked(self, data: Data) -> Graph:
        n, suffix = data.graph.num_nodes, self.path.suffix.lower()
        if suffix in (".npz", ".mat"):
            graph = (read_npz if suffix == ".npz" else read_mat)(self.path, weighted=False).graph
            require(
                graph.num_nodes == n,
                f"{self.path} has {graph.num_nodes:,} nodes, and the dataset has {n:,}. "
                "Was it made with the other value of dataset.lcc?",
            )
            return graph
        return Graph(undirected(self._listed_edges(data), n)[0])

    def _listed_edges(self, data: Data) -> np.ndarray:
        from rege_bench.data.reading.options import Reading
        from rege_bench.data.reading.sources import read_network

        ids = data.node_ids if data.named else range(data.graph.num_nodes)
        number = {str(node): k for k, node in enumerate(ids)}
        network = read_network(self.path, Reading(weight_column="none", bipartite=False), number)
        listed = network.ids.to_pylist()
        if network.fixed:  # A matrix goes by position.
            require(
                len(listed) == len(number),
                f"{self.path} has {len(listed):,} nodes, and the dataset has {len(number):,}.",
            )
            return network.pairs
        for node in listed:
            require(node in number, f"{self.path}: the dataset has no node {node!r}.")
        return np.array([number[node] for node in listed], dtype=int)[network.pairs]
