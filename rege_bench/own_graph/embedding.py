"""Embeddings and radii for one graph, as the command and the Python API return them."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy
from scipy.special import softmax

from rege_bench.data.csv_text import write_csv
from rege_bench.errors import RegeError, require
from rege_bench.storage import atomically

FORMAT = 1
MODEL_FILE = "model.safetensors"
FILES = (
    "embeddings.csv",
    "radii.csv",
    "predictions.csv",
    "intervals.csv",
    "uncertain_edges.csv",
    "embedding.png",
    MODEL_FILE,
)
LISTED_EDGES = 1000


@dataclass(frozen=True, eq=False)
class Embedding:
    """Every array has one row for each of `nodes`. Without labels, the optional ones are None.

    embeddings        n × d
    ddr, mdr          the data-dependent and model-dependent radii, from 0 to 1
    logits            n × classes, in the order of `classes`
    teacher           the teacher's log-probabilities, and `lower` and `upper` their intervals
    edges             m × 2 positions, with Eq. 2.2 for each in `edge_uncertainty`
    weights           the trained network's state dict
    """

    nodes: list[Any]
    classes: list[Any]
    notes: list[str]
    metrics: dict[str, float]
    method: str
    degree: np.ndarray
    embeddings: np.ndarray
    ddr: np.ndarray
    edges: np.ndarray
    edge_uncertainty: np.ndarray
    mdr: np.ndarray | None = None
    logits: np.ndarray | None = None
    teacher: np.ndarray | None = None
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    weights: dict[str, np.ndarray] = field(default_factory=dict)

    def __repr__(self) -> str:
        return (
            f"Embedding({len(self.nodes)} nodes, {self.embeddings.shape[1]} dimensions,"
            f" {self.metrics})"
        )

    @property
    def predictions(self) -> list[Any] | None:
        """The predicted class of each node."""
        return (
            None if self.logits is None else [self.classes[k] for k in self.logits.argmax(axis=1)]
        )

    @property
    def radii(self) -> pd.DataFrame:
        mdr = np.nan if self.mdr is None else self.mdr
        return pd.DataFrame(
            {"node": self.nodes, "degree": self.degree, "ddr": self.ddr, "mdr": mdr}
        )

    def uncertain_edges(self, count: int = LISTED_EDGES) -> pd.DataFrame:
        """The edges on which the spectral views disagree most."""
        top = np.argsort(-self.edge_uncertainty, kind="stable")[:count]
        source, target = ([self.nodes[k] for k in end] for end in self.edges[top].T)
        return pd.DataFrame(
            {"source": source, "target": target, "uncertainty": self.edge_uncertainty[top]}
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        nodes = pd.Series(self.nodes, dtype=object, name="node")
        tables = {
            "embeddings.csv": pd.concat(
                [nodes, pd.DataFrame(self.embeddings).add_prefix("z")], axis=1
            ),
            "radii.csv": self.radii,
            "uncertain_edges.csv": self.uncertain_edges(),
        }
        if self.logits is not None:
            confidence = softmax(self.logits, axis=1).max(axis=1)
            tables["predictions.csv"] = pd.DataFrame(
                {"node": nodes, "prediction": self.predictions, "confidence": confidence}
            )
        if self.teacher is not None:
            bounds = {name: getattr(self, name).ravel() for name in ("teacher", "lower", "upper")}
            keys = {
                "node": nodes.repeat(len(self.classes)).to_numpy(),
                "class": self.classes * len(nodes),
            }
            tables["intervals.csv"] = pd.DataFrame({**keys, **bounds})
        return tables

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the tables, the picture and the model file, from which `load` restores it all."""
        from rege_bench.own_graph.pictures import embedding_picture, png

        folder = Path(folder)
        require_free(folder, overwrite)
        values = {
            part.name: getattr(self, part.name) for part in fields(self) if part.name != "weights"
        }
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        about = {name: value for name, value in values.items() if name not in arrays}
        arrays.update({f"weights.{name}": value for name, value in self.weights.items()})
        metadata = {"rege_bench_format": str(FORMAT), "about": json.dumps(about, default=_json_key)}
        contents = {name: write_csv(table).encode() for name, table in self.tables().items()}
        contents["embedding.png"] = png(
            embedding_picture(self.embeddings, self.ddr, self.mdr, self.predictions)
        )
        contents[MODEL_FILE] = safetensors.numpy.save(
            {name: np.ascontiguousarray(value) for name, value in arrays.items()}, metadata
        )
        for name, content in contents.items():
            with atomically(folder / name) as scratch:
                scratch.write_bytes(content)
        for stale in set(FILES) - contents.keys():
            (folder / stale).unlink(missing_ok=True)


def _json_key(key: Any) -> Any:
    return key.item() if isinstance(key, np.generic) else str(key)


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def require_free(folder: Path, overwrite: bool) -> None:
    require(
        folder.is_dir() or not folder.exists(),
        f"{folder} is a file, and the output must be a folder.",
    )
    found = [name for name in FILES if (folder / name).exists()]
    require(
        overwrite or not found,
        f"{folder} already holds {', '.join(found)}. Choose another output, or set overwrite=true.",
    )


def load(folder: str | Path) -> Embedding:
    """Read what `Embedding.save` or `task=embed` wrote, from its folder or its model file."""
    path = Path(folder) / MODEL_FILE if Path(folder).is_dir() else Path(folder)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, safetensors.SafetensorError) as error:
        raise RegeError(f"Cannot read {path}: {error}") from error
    require("rege_bench_format" in metadata, f"{path} was not written by rege_bench.")
    require(
        int(metadata["rege_bench_format"]) <= FORMAT,
        f"{path} comes from a later release of rege_bench. Upgrade to read it.",
    )
    about = json.loads(metadata["about"])
    about.update({name: [_hashable(key) for key in about[name]] for name in ("nodes", "classes")})
    weights = {
        name.removeprefix("weights."): arrays.pop(name)
        for name in list(arrays)
        if name.startswith("weights.")
    }
    return Embedding(**about, **arrays, weights=weights)
