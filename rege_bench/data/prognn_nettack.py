"""The Nettack graphs published with Pro-GNN (Jin et al., KDD 2020), and their targets."""

import json
from dataclasses import replace

import numpy as np
from pydantic import Field

from rege_bench.data.attacked import GivenAttack
from rege_bench.data.base import Data
from rege_bench.data.download import fetch
from rege_bench.data.formats import read_npz
from rege_bench.errors import require
from rege_bench.graph import Graph, Split

FOLDER = "ChandlerBang/Pro-GNN/nettack"


def _lists(data: Data) -> dict[str, np.ndarray]:
    require(
        data.benchmark in ("cora", "citeseer", "polblogs", "pubmed"),
        "attack=prognn_nettack was made for Pro-GNN's split of the largest component of cora, "
        "citeseer, polblogs or pubmed. For any other graph or split, use attack=nettack.",
    )
    lists = json.loads(fetch(f"{FOLDER}/{data.benchmark}_nettacked_nodes.json").read_bytes())
    return {name: np.array(nodes) for name, nodes in lists.items()}


class ProGnnNettack(GivenAttack):
    """With `per_target` 0 it is the clean graph, scored on the same targets."""

    per_target: int = Field(5, ge=0, le=5)

    def with_its_split(self, data: Data) -> Data:
        """PubMed's graphs were attacked under another split than Pro-GNN's usual one."""
        lists = _lists(data)
        return replace(data, split=Split(lists["idx_train"], lists["idx_val"], lists["idx_test"]))

    def targets(self, data: Data) -> np.ndarray:
        return _lists(data)["attacked_test_nodes"]

    def attacked(self, data: Data) -> Graph:
        if self.per_target == 0:
            return data.graph
        path = fetch(f"{FOLDER}/{data.benchmark}_nettack_adj_{self.per_target}.0.npz")
        return read_npz(path, weighted=False).graph
