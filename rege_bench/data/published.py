"""The public benchmark graphs. docs/data.md credits the people who made and labelled them."""

import json
import pickle
import warnings
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from pydantic import NonNegativeInt

from rege_bench.data.base import UNLABELLED, Data, Dataset, chosen_masks, undirected
from rege_bench.data.download import catalogue, fetch
from rege_bench.data.formats import read_mat, read_npz
from rege_bench.errors import require
from rege_bench.graph import Graph, Split


class Citation(Dataset):
    """A graph from the Nettack files or from Planetoid, which number their nodes differently.

    With `splitter=sklearn`, a `split_seed` gives the 10/10/80 split that it gave Mujkanovic et al.
    (NeurIPS 2022).
    """

    graph: Literal["cora", "citeseer", "cora_ml", "polblogs", "pubmed"]
    source: Literal["nettack", "planetoid"] = "nettack"
    splitter: Literal["sklearn"] | None = None

    @property
    def draws_split(self) -> bool:
        return self.splitter is not None or super().draws_split

    def drawn_split(self, classes: np.ndarray) -> Split:
        if self.splitter is None:
            return super().drawn_split(classes)
        from sklearn.model_selection import train_test_split

        require(
            self.split_seed is not None and self.train_share is self.validation_share is None,
            "dataset.splitter=sklearn needs a dataset.split_seed, and takes no shares.",
        )

        def parts(nodes: np.ndarray, share: float) -> list[np.ndarray]:
            how = {"train_size": share, "stratify": classes[nodes], "random_state": self.split_seed}
            return list(train_test_split(nodes, **how))

        labelled, test = parts(np.flatnonzero(classes >= 0), 0.2)
        return Split(*map(np.sort, (*parts(labelled, 0.5), test)))

    def read(self) -> Data:
        npz = f"danielzuegner/gnn-meta-attack/data/{self.graph}.npz"
        if self.source == "planetoid":
            return _planetoid(self.graph)
        require(npz in catalogue(), f"{self.graph} exists only as dataset.source=planetoid.")
        return read_npz(fetch(npz), weighted=False)

    def with_published_split(self, data: Data) -> Data:
        if not (self.graph == "pubmed" or (self.lcc and self.source == "nettack")):
            return data
        lists = json.loads(
            fetch(f"ChandlerBang/Pro-GNN/splits/{self.graph}_prognn_splits.json").read_bytes()
        )
        split = Split(*(np.array(lists[f"idx_{part}"]) for part in ("train", "val", "test")))
        return replace(data, split=split, benchmark=self.graph)


def _planetoid(name: str) -> Data:
    stem = f"kimiyoung/planetoid/data/ind.{name}."
    require(stem + "graph" in catalogue(), f"{name} exists only as dataset.source=nettack.")

    def part(suffix: str) -> Any:
        with warnings.catch_warnings(action="ignore"):  # The pickles name retired modules.
            return pickle.loads(
                fetch(stem + suffix).read_bytes(), encoding="latin1"
            )  # Hash checked.

    neighbours = part("graph")
    n = len(neighbours)
    adjacency, notes = undirected(np.array([(i, j) for i in neighbours for j in neighbours[i]]), n)
    stacked = sp.vstack([part("allx"), part("tx")])
    test = np.loadtxt(fetch(stem + "test.index"), dtype=int)
    nodes = np.r_[np.arange(stacked.shape[0] - len(test)), test]
    placement = sp.eye_array(n, format="csc")[:, nodes]
    classes = np.full(n, UNLABELLED)
    classes[nodes] = np.vstack([part("ally"), part("ty")]).argmax(axis=1)
    if len(nodes) < n:
        notes.append(f"{n - len(nodes)} nodes have neither features nor a label.")
    return Data.numbered(Graph(adjacency, placement @ stacked), classes, notes)


class Heterophilous(Dataset):
    """A graph of Platonov et al. (ICLR 2023), with one of its ten published splits."""

    graph: Literal["chameleon_filtered", "squirrel_filtered", "actor", "minesweeper", "tolokers"]
    split_number: NonNegativeInt = 0

    def read(self) -> Data:
        path = fetch(f"yandex-research/heterophilous-graphs/data/{self.graph}.npz")
        with np.load(path, allow_pickle=False) as arrays:
            classes = arrays["node_labels"]
            adjacency, notes = undirected(arrays["edges"], len(classes))
            data = Data.numbered(Graph(adjacency, arrays["node_features"]), classes, notes)
            masks = [arrays[f"{part}_masks"].T for part in ("train", "val", "test")]
        return replace(
            data,
            split=Split(*chosen_masks(masks, self.split_number)),
            metric="auc" if len(data.class_names) == 2 else "accuracy",
        )


class Social(Dataset):
    """BlogCatalog or Flickr, without anomalies."""

    graph: Literal["BlogCatalog", "Flickr"]

    def read(self) -> Data:
        return read_mat(fetch(f"xhuang31/LANE/{self.graph}.mat"), weighted=False)


class ACM(Dataset):
    """Ding et al.'s ACM, whose file already holds injected anomalies."""

    def read(self) -> Data:
        path = fetch("kaize0409/GCN_AnomalyDetection_pytorch/data/ACM.mat")
        return read_mat(path, weighted=False, label_is_anomaly=True)
