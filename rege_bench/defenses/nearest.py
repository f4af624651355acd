"""Each node's nearest nodes by an exact search, a block of rows at a time."""

import torch
from torch import Tensor

from rege_bench.errors import require
from rege_bench.graph import Graph

MOST_NODES = 100_000
BLOCK_ENTRIES = 4_000_000


def require_searchable(graph: Graph, method: str) -> None:
    require(
        graph.num_nodes <= MOST_NODES,
        f"{method} compares all pairs of nodes, and takes at most {MOST_NODES:,} nodes. "
        f"This graph has {graph.num_nodes:,}. Try defense=rung.",
    )


@torch.no_grad()
def best_matches(points: Tensor, candidates: Tensor, bonus: Tensor, count: int) -> Tensor:
    """For each point, the `count` candidates with the highest product plus their own `bonus`."""
    blocks = points.split(max(1, BLOCK_ENTRIES // max(len(candidates), 1)))
    count = min(count, len(candidates))
    return torch.cat([torch.addmm(bonus, block, candidates.T).topk(count)[1] for block in blocks])
