"""`dataset=files`: a user's own graph."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from rege_bench.data.base import Data, Dataset, checked_graph, undirected
from rege_bench.data.convert import look_alikes, with_labels, with_split
from rege_bench.data.edge_list import read_edge_list
from rege_bench.data.formats import read_mat, read_npz
from rege_bench.data.node_tables import NodeTable
from rege_bench.errors import require


def in_order(ids: Iterable[str]) -> np.ndarray:
    """An order that depends on no file's rows, and in which 2 comes before 10."""
    return np.array(sorted(sorted(ids), key=len), dtype=object)


class Files(Dataset):
    """`edges` is an edge list, or an npz or mat file whose nodes are numbered from 0."""

    edges: Path
    features: Path | None = None
    labels: Path | None = None
    split: Path | None = None
    header: bool | None = None
    label_column: str | None = None

    def read(self) -> Data:
        paths = {"features": self.features, "labels": self.labels, "split": self.split}
        tables = {kind: NodeTable(path) for kind, path in paths.items() if path}
        matrix = {".npz": read_npz, ".mat": read_mat}.get(self.edges.suffix.lower())
        if matrix:
            data = matrix(self.edges, weighted=True)
            linked, notes = set(data.node_ids.tolist()), list(data.notes)
        else:
            listed = set().union(*(table.first_cells() for table in tables.values()))
            edges = read_edge_list(self.edges, listed, self.header)
            linked, notes = set(edges.ids), edges.notes

        described, x = tables["features"].features(linked) if self.features else ([], None)
        known = linked | set(described)
        labels = tables["labels"].labels(known, self.label_column) if self.labels else {}
        parts = tables["split"].split(known | labels.keys()) if self.split else {}
        notes += [note for table in tables.values() for note in table.text.notes]
        listed_ids: list[Collection[str]] = [described, labels, parts]
        for path, ids in zip(paths.values(), listed_ids, strict=True):
            notes += self._compare(path, ids, linked, fixed=matrix is not None) if path else []

        if not matrix:
            order = in_order(known | labels.keys() | parts.keys())
            require(len(order), f"{self.edges} has no edges, and no other file lists a node.")
            adjacency, cleaning = undirected(edges.among(order), len(order), edges.weights)
            data = replace(
                Data.numbered(checked_graph(adjacency, None), None, []), node_ids=order, named=True
            )
            notes += [*cleaning, *look_alikes(order, "nodes")]
        n, index = data.graph.num_nodes, pd.Index(data.node_ids)
        if x is not None:
            placement = sp.eye_array(n, format="csc")[:, index.get_indexer(described)]
            data = replace(data, graph=checked_graph(data.graph.adjacency, placement @ x))
            if len(described) < n:
                notes.append(
                    f"{n - len(described):,} nodes have no row of features, and get zeros."
                )
        data = replace(data, notes=tuple(notes))
        if self.labels:
            data = with_labels(data, [labels.get(node) for node in data.node_ids])
        if self.split:
            part = np.array([parts.get(node, -1) for node in data.node_ids])
            data = with_split(data, *(np.flatnonzero(part == k) for k in range(3)))
        return data

    def _compare(
        self, path: Path, ids: Collection[str], linked: set[str], *, fixed: bool
    ) -> list[str]:
        strangers = in_order(set(ids) - linked)
        if len(strangers) == 0:
            return []
        found = (
            f"{len(strangers):,} ids of {path.name}, such as {strangers[0]!r}, are not in"
            f" {self.edges.name}"
        )
        require(
            not fixed and (len(strangers) < len(ids) or not linked),
            f"{found}, whose ids look like {min(linked, default='')!r}. Ids are compared as text.",
        )
        return [f"{found}; they are nodes without edges."]
