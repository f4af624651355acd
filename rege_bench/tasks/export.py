"""Files for other programs: each node's predictions, and the attacked graph with its split."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax

from rege_bench.data.base import Data
from rege_bench.graph import Graph, Labels, Split
from rege_bench.storage import Arrays, atomically


def save_predictions(path: Path, logits: np.ndarray, data: Data) -> None:
    import pandas as pd

    from rege_bench.data.csv_text import write_csv

    assert data.split is not None
    part = np.full(len(logits), "", dtype=object)
    for name in ("train", "validation", "test"):
        part[getattr(data.split, name)] = name
    names = np.array([*data.class_names, ""], dtype=object)  # −1 is no label.
    probabilities = softmax(logits.astype(float), axis=1)
    columns = {
        "node": data.node_ids,
        "split": part,
        "label": names[data.classes],
        "prediction": names[logits.argmax(axis=1)],
        **{f"p_{name}": probabilities[:, k] for k, name in enumerate(data.class_names)},
    }
    with atomically(path) as scratch:
        scratch.write_text(write_csv(pd.DataFrame(columns)), encoding="utf-8")


def export_graph(
    folder: Path, graph: Graph, labels: Labels, data: Data, scored: np.ndarray
) -> None:
    """`graph` and `labels` are those after the attack, and `scored` the test nodes or targets."""
    classes = data.classes.copy()
    classes[labels.train] = labels.train_labels
    parts = {"train": labels.train, "val": labels.validation, "test": scored}
    indices: Arrays = {f"idx_{name}": nodes for name, nodes in parts.items()}

    matrices = {
        f"{prefix}_{name}": getattr(matrix, name)
        for prefix, matrix in (("adj", graph.adjacency), ("attr", graph.x))
        for name in ("data", "indices", "indptr", "shape")
    }
    with atomically(folder / "graph.npz") as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **matrices, **indices, labels=classes)
    with atomically(folder / "splits.json") as scratch:
        scratch.write_text(json.dumps({name: nodes.tolist() for name, nodes in indices.items()}))

    split = Split(labels.train, labels.validation, scored)
    tensors = replace(data, graph=graph, classes=classes, split=split).tensors()
    with atomically(folder / "pyg.pt") as scratch:
        torch.save(tensors, scratch)
