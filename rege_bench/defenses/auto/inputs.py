"""Any features on one scale, and each node's place in the graph. Neither needs labels."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import ndtri
from torch import Tensor
from torch.nn.functional import normalize, pad

from rege_bench.compute import tensor
from rege_bench.errors import require
from rege_bench.graph import Graph, unit_rows
from rege_bench.models.normalization import inverse_root
from rege_bench.models.operators import Operator
from rege_bench.models.sparse import Sparse
from rege_bench.settings import Savable

NARROW_TABLE = 100  # Up to this many columns, none of them is taken for a word.
DENSE_COLUMN, FULL_COLUMN = 0.3, 0.9
QUANTILES = 65
SAMPLED_ROWS = 20_000
COMPONENTS = 128
PLACES = 64


def sample_of(count: int, most: int) -> np.ndarray:
    """At most `most` of the numbers below `count`, in order, and the same ones at every call."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def orthonormal(columns: Tensor) -> Tensor:
    return torch.linalg.qr(columns).Q


def principal_axes(rows: Sparse | Tensor, count: int) -> Tensor:
    """The leading right singular vectors, by the randomised method of Halko et al. (2011)."""
    basis = torch.randn(rows.shape[1], min(count + 16, *rows.shape))
    for _ in range(3):
        basis = orthonormal(rows.T @ (rows @ basis))
    projected = rows @ basis
    _, rotation = torch.linalg.eigh(projected.T @ projected)
    return basis @ rotation.flip(1)[:, :count]


@dataclass(frozen=True, eq=False)
class Measurements(Savable):
    """Columns of a table. Each becomes normal by its quantiles, whatever its unit or its tail."""

    columns: np.ndarray
    quantiles: np.ndarray
    normal_scores: np.ndarray

    @staticmethod
    def of(sample: sp.csr_array, columns: np.ndarray) -> "Measurements":
        ordered = np.sort(sample[:, columns].toarray().T, axis=1)
        count = ordered.shape[1]
        quantiles = ordered[:, np.linspace(0, count - 1, QUANTILES).round().astype(int)]
        # Tied values share their middle rank, which also puts a rare 0/1 column on a fair scale.
        ranks = [
            (np.searchsorted(values, knots, "left") + np.searchsorted(values, knots, "right")) / 2
            for values, knots in zip(ordered, quantiles, strict=True)
        ]
        scores = ndtri(np.reshape(ranks, quantiles.shape) / count).clip(-3, 3)
        return Measurements(columns, quantiles, scores)

    def __call__(self, features: sp.csr_array) -> Tensor:
        """Rows with a squared length of about 1."""
        table = features[:, self.columns].toarray(order="F")
        for k, knots in enumerate(self.quantiles):
            table[:, k] = np.interp(table[:, k], knots, self.normal_scores[k])
        return tensor(table) / max(len(self.columns), 1) ** 0.5


@dataclass(frozen=True, eq=False)
class Words(Savable):
    """The sparse columns of a wide table, as TF-IDF rows of length 1."""

    columns: np.ndarray
    weights: np.ndarray

    @staticmethod
    def of(features: sp.csr_array, columns: np.ndarray) -> "Words":
        roots = abs(features[:, columns]).sqrt()
        uses = np.bincount(roots.indices, minlength=len(columns))
        rarity = 1 + np.log((1 + features.shape[0]) / (1 + uses))
        # Dividing by its usual value frees a column of its unit, and of any earlier weighting.
        usual = roots.sum(axis=0) / uses.clip(min=1)
        return Words(columns, rarity / usual)

    def __call__(self, features: sp.csr_array) -> sp.csr_array:
        counts = features[:, self.columns]
        counts.data = (
            np.sign(counts.data) * np.sqrt(abs(counts.data)) * self.weights[counts.indices]
        )
        return unit_rows(counts, 2)


@dataclass(frozen=True, eq=False)
class Features:
    """A graph's scaled features, and the dense `summary` of them that travels along the edges."""

    measurements: Tensor
    words: sp.csr_array
    summary: Tensor


@dataclass(frozen=True, eq=False)
class FeatureScaling(Savable):
    """What was learnt about the columns. A narrow table has no axes, and is its own summary."""

    width: int
    measurements: Measurements
    words: Words
    measurement_axes: Tensor | None = None
    word_axes: Tensor | None = None
    centre: Tensor | None = None

    @staticmethod
    def of(graph: Graph) -> "FeatureScaling":
        features = _features_of(graph)
        n, width = features.shape
        uses = np.bincount(features.indices, minlength=width)
        dense = _are_measurements(features, uses / n)
        sample = features[sample_of(n, SAMPLED_ROWS)]
        measurements = Measurements.of(sample, np.flatnonzero(dense & (uses > 0)))
        words = Words.of(features, np.flatnonzero(~dense & (uses > 0)))
        scaling = FeatureScaling(width, measurements, words)
        if len(measurements.columns) > COMPONENTS:
            axes = principal_axes(measurements(sample), COMPONENTS)
            scaling = replace(scaling, measurement_axes=axes)
        if len(words.columns):
            scaling = replace(scaling, word_axes=principal_axes(Sparse(words(sample)), COMPONENTS))
        return replace(scaling, centre=scaling._scaled(sample).summary.mean(0))

    def __call__(self, graph: Graph) -> Features:
        features = _features_of(graph) if self.width else _features_of(graph.structure())
        require(
            features.shape[1] == self.width,
            f"The model was trained on {self.width:,} features, and this graph has"
            f" {features.shape[1]:,}.",
        )
        return self._scaled(features)

    def _scaled(self, features: sp.csr_array) -> Features:
        measurements, words = self.measurements(features), self.words(features)
        parts = [measurements]
        if self.measurement_axes is not None:
            parts = [measurements @ self.measurement_axes]
        if self.word_axes is not None:
            parts.append(normalize(Sparse(words) @ self.word_axes))
        summary = torch.cat(parts, dim=1)
        return Features(measurements, words, summary - (0 if self.centre is None else self.centre))


def _features_of(graph: Graph) -> sp.csr_array:
    none = sp.csr_array((graph.num_nodes, 0), dtype=np.float32)
    return none if graph.features is None else graph.features


def _are_measurements(features: sp.csr_array, shares: np.ndarray) -> np.ndarray:
    """Which columns are, given the `shares` of their cells that are not 0. The others are words."""
    width = features.shape[1]
    if width <= NARROW_TABLE:
        return np.ones(width, dtype=bool)
    binary = np.bincount(features.indices[features.data != 1], minlength=width) == 0
    dense = (shares > DENSE_COLUMN) & ~binary
    if binary[~dense].all():
        return np.asarray(dense)
    # The sparse columns hold counts, so a common word's column is dense too.
    signed = np.bincount(features.indices[features.data < 0], minlength=width) > 0
    return np.asarray(dense & (signed | (shares > FULL_COLUMN)))


def damped(adjacency: Operator, strength: Tensor, damping: float, values: Tensor) -> Tensor:
    """(D + τ)^(-1/2) A (D + τ)^(-1/2) times `values`.

    Adding the mean degree τ keeps small components and chains out of the leading eigenvectors
    (Qin and Rohe, NeurIPS 2013).
    """
    scale = inverse_root(strength + damping)
    return scale * (adjacency @ (scale * values))


@dataclass(frozen=True, eq=False)
class Places(Savable):
    """Eigenvectors of the fitted graph, which say in what region of it a node lies.

    They are taken by magnitude, so they also tell the two sides of a nearly two-sided graph. A
    node's place is read from its neighbours' rows, since A q = λ q, so a new node has one too.
    """

    vectors: Tensor
    damping: float

    @staticmethod
    def of(graph: Graph) -> "Places":
        adjacency = Sparse(graph.adjacency)
        strength = adjacency @ torch.ones(graph.num_nodes, 1)
        damping = strength.mean().item()
        basis = torch.randn(graph.num_nodes, min(PLACES + 16, graph.num_nodes))
        for _ in range(4):  # Subspace iteration. Smooth vectors serve as well as exact ones.
            for _ in range(6):
                basis = damped(adjacency, strength, damping, basis)
            basis = orthonormal(basis)
        values, rotation = torch.linalg.eigh(basis.T @ damped(adjacency, strength, damping, basis))
        leading = values.abs().argsort(descending=True)[:PLACES]
        return Places(basis @ (rotation * values)[:, leading], damping)

    def __call__(self, adjacency: Operator, strength: Tensor) -> Tensor:
        vectors = pad(self.vectors, (0, 0, 0, len(strength) - len(self.vectors)))
        return normalize(damped(adjacency, strength, self.damping, vectors), eps=1e-6)
