"""REGE's training views: graphs rebuilt from more and more eigenpairs (sections 2.1 and 2.3)."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import scipy.sparse as sp
from pydantic import PositiveInt

from rege_bench.graph import Graph, symmetric
from rege_bench.settings import Settings, Share
from rege_bench.uncertainty.reconstruction import PartialReconstruction, Reconstruction
from rege_bench.uncertainty.spectrum import SMALL_GRAPH, Scale

ROUNDING = 1e-6


class Views(Settings):
    """Views of ranks `first_rank`, `first_rank + step`, ... up to `max_rank`.

    `top` keeps the largest `share` of the n² entries, as the authors' code does. `cut` scales
    the entries to [0, 1] and keeps those above 0.5, as the paper says (A.5). An approximated
    graph keeps at most `entries_per_node` · n. Small and approximated graphs always have room
    for as many entries as A has.
    """

    rule: Literal["top", "cut"] = "top"
    share: Share = 0.01
    first_rank: PositiveInt = 5
    step: PositiveInt = 5
    max_rank: PositiveInt | None = None
    entries_per_node: PositiveInt = 25

    def ranks(self, available: int) -> range:
        last = min(available, self.max_rank or available)
        return range(min(self.first_rank, last), last + 1, self.step)

    def of(self, graph: Graph, scale: Scale) -> Iterator[sp.csr_array]:
        """Binary symmetric matrices, diagonal included. Each is computed when it is asked for."""
        exact = scale.is_exact(graph)
        rebuilt = Reconstruction(graph) if exact else PartialReconstruction(graph, scale)
        n = graph.num_nodes
        room = int(self.share * n**2) if self.rule == "top" else n**2
        if not exact:
            room = min(room, self.entries_per_node * n)
        if n < SMALL_GRAPH or not exact:
            room = max(room, graph.adjacency.nnz)
        threshold = 0.0
        for _ in rebuilt.at_ranks(self.ranks(rebuilt.max_rank)):
            floor = sum(rebuilt.extremes()) / 2 + ROUNDING if self.rule == "cut" else ROUNDING
            # The last threshold is a good guess, which spares sorting all n² entries.
            places, values = rebuilt.entries_above(max(floor, 0.9 * threshold))
            if len(values) < room and 0.9 * threshold > floor:
                places, values = rebuilt.entries_above(floor)
            if len(values) > room:
                threshold = np.partition(values, -max(room, 1))[-max(room, 1)]
                keep = values >= threshold - ROUNDING
                if keep.sum() > 2 * room:  # Ties stay or go together.
                    keep = values > threshold + ROUNDING
                places = places[keep]
            pairs = np.stack(np.divmod(places, n), axis=1)
            yield symmetric(pairs[pairs[:, 0] <= pairs[:, 1]], n)
