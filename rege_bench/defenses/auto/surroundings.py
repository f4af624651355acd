"""What lies around each node: the blocks of columns that the experts read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from rege_bench.compute import array, shared, tensor
from rege_bench.defenses.auto.inputs import FeatureScaling, Places
from rege_bench.graph import Graph, Labels, all_but
from rege_bench.models.normalization import Normalized
from rege_bench.models.operators import WeightedEdges, personalized_pagerank
from rege_bench.models.sparse import Sparse
from rege_bench.models.triangles import triangles_at_nodes
from rege_bench.settings import Savable

HOPS, RESTART = 8, 0.15


class Channel:
    """One way of having neighbours, such as along the edges or against them."""

    def __init__(self, adjacency: Sparse | WeightedEdges, num_nodes: int) -> None:
        self.adjacency = adjacency
        self.strength = adjacency @ torch.ones(num_nodes, 1)
        self.inverse = 1 / torch.where(self.strength > 1e-9, self.strength, 1)

    def mean(self, values: Tensor) -> Tensor:
        return self.inverse * (self.adjacency @ values)

    def chance_of_return(self) -> Tensor:
        """The diagonal of the mean taken twice: how much of itself a node gets back."""
        squares = self.adjacency.with_values(self.adjacency.values**2)
        return self.inverse * (squares @ self.inverse)


@dataclass(frozen=True, eq=False)
class Reading(Savable):
    """How any graph is read, as settled on the fitted one. No labels went into it."""

    scaling: FeatureScaling
    places: Places
    weight_unit: float | None
    directed: bool

    @property
    def num_nodes(self) -> int:
        return len(self.places.vectors)


def _in_units(matrix: sp.csr_array, unit: float | None) -> sp.csr_array:
    """Weights as multiples of their median, so that their unit changes nothing. Without a unit,
    every edge weighs 1."""
    weights = np.ones_like(matrix.data) if unit is None else matrix.data / np.float32(unit)
    return sp.csr_array((weights, matrix.indices, matrix.indptr), shape=matrix.shape)


def _reading_of(graph: Graph) -> Reading:
    weights = graph.adjacency.data
    unit = float(np.median(weights)) if len(weights) and np.ptp(weights) > 0 else None
    places = Places.of(Graph(_in_units(graph.adjacency, unit)))
    return Reading(FeatureScaling.of(graph), places, unit, graph.directed is not None)


reading_of = shared(_reading_of, keep=1)
_scaled_features = shared(FeatureScaling.__call__, keep=1)


class Surroundings:
    """A graph as a `Reading` sees it. Each block is computed when it is first asked for.

    Given fractional `edges`, the blocks have a gradient in their values. Direction and triangles
    then come from the nearest whole graph.
    """

    def __init__(self, reading: Reading, graph: Graph, edges: WeightedEdges | None = None) -> None:
        self.reading, self.given_graph, self.edges = reading, graph, edges
        self.graph = graph if edges is None else _nearest_graph(graph, edges)
        self.num_nodes = n = graph.num_nodes
        self.features = _scaled_features(reading.scaling, graph.without_edges())
        weighted = _in_units(graph.adjacency, reading.weight_unit)
        self.near = Channel(Sparse(weighted) if edges is None else edges, n)
        self.channels = [self.near]
        if reading.weight_unit is not None:
            self.channels.append(Channel(Sparse(_in_units(self.graph.adjacency, None)), n))
        if reading.directed:
            directed = self.graph.adjacency if self.graph.directed is None else self.graph.directed
            outward = Sparse(_in_units(directed, reading.weight_unit))
            self.channels += [Channel(outward, n), Channel(outward.T, n)]

    def spread(self, values: Tensor, hops: int = HOPS, restart: float = RESTART) -> Tensor:
        a = Normalized.of(self.near.adjacency, self.num_nodes)
        return personalized_pagerank(a, values, restart, hops)

    def times(self, name: str, weights: Tensor) -> Tensor:
        """A block times a thin matrix. Multiplying first leaves less to move along the edges."""
        if len(weights) == 0:
            return torch.zeros(self.num_nodes, weights.shape[1])
        match name:
            case "words":
                return Sparse(self.words) @ weights
            case "smoothed":
                return self.spread(self.own @ weights)
            case "two_hops":
                return self.near.mean(self.near.mean(self.own @ weights))
            case "one_hop":
                parts = zip(self.channels, weights.chunk(len(self.channels)), strict=True)
                return torch.stack([channel.mean(self.own @ part) for channel, part in parts]).sum(
                    0
                )
        block: Tensor = getattr(self, name)
        return block @ weights

    def by_channel(self, block: Callable[[Channel], Tensor]) -> Tensor:
        return torch.cat([block(channel) for channel in self.channels], dim=1)

    @property
    def measurements(self) -> Tensor:
        return self.features.measurements

    @property
    def words(self) -> sp.csr_array:
        return self.features.words

    @property
    def own(self) -> Tensor:
        return self.features.summary

    @cached_property
    def one_hop(self) -> Tensor:
        return self.by_channel(lambda channel: channel.mean(self.own))

    @cached_property
    def two_hops(self) -> Tensor:
        return self.near.mean(self.one_hop[:, : self.own.shape[1]])

    @cached_property
    def smoothed(self) -> Tensor:
        return self.spread(self.own) if self.own.shape[1] else self.own

    @cached_property
    def place(self) -> Tensor:
        return self.reading.places(self.near.adjacency, self.near.strength)

    @cached_property
    def role(self) -> Tensor:
        """What a node is like in any graph: its degrees, its triangles, and its neighbours'."""
        degree = tensor(self.graph.degree.astype(np.float32))[:, None]
        triangles = tensor(triangles_at_nodes(self.graph))[:, None]
        strengths = self.by_channel(lambda channel: channel.strength.log1p())
        # A node's own strengths are told apart by their ratios, such as out to in.
        ratios = strengths[:, 1:] - strengths[:, :1]
        clustering = 2 * triangles / (degree * (degree - 1)).clamp(min=1)
        own = torch.cat([strengths[:, :1], ratios, triangles.log1p(), clustering], dim=1)
        around = self.by_channel(lambda channel: channel.mean(own))
        further = self.near.mean(around[:, : own.shape[1]])
        return torch.cat([own, around, further, self.near.adjacency @ self.near.inverse], dim=1)


def _nearest_graph(graph: Graph, edges: WeightedEdges) -> Graph:
    rounded = sp.csr_array(edges.with_values(edges.values.detach().round()).matrix() != 0)
    changed = sp.triu(rounded != (graph.adjacency != 0), k=1)
    return graph.flip(np.stack(changed.nonzero(), axis=1))


surroundings_of = shared(Surroundings, keep=1)


@dataclass(frozen=True, eq=False)
class Known(Savable):
    """The labels that an expert learns from, and later reads off a node's neighbours."""

    nodes: np.ndarray
    classes: np.ndarray
    num_classes: int

    def one_hot(self, num_nodes: int) -> Tensor:
        table = torch.zeros(num_nodes, self.num_classes)
        table[tensor(self.nodes), tensor(self.classes)] = 1
        return table

    def prior(self) -> Tensor:
        counts = np.bincount(self.classes, minlength=self.num_classes) + 0.5
        return tensor(counts / counts.sum())

    def only(self, rows: np.ndarray) -> "Known":
        return Known(self.nodes[rows], self.classes[rows], self.num_classes)

    def without(self, rows: np.ndarray) -> "Known":
        return self.only(all_but(rows, len(self.nodes)))

    def folds(self, count: int) -> list[np.ndarray]:
        """Rows dealt out class by class. A class's only member is never held out."""
        order = array(torch.randperm(len(self.nodes)))
        order = order[np.argsort(self.classes[order], kind="stable")]
        order = order[np.bincount(self.classes)[self.classes[order]] > 1]
        return [np.sort(order[k::count]) for k in range(min(count, len(order)))]

    def as_labels(self) -> Labels:
        return Labels(self.num_classes, self.nodes, self.classes, self.nodes[:0], self.classes[:0])

    def if_read_by(self, blocks: tuple[str, ...]) -> "Known | None":
        return self if "labels" in blocks else None

    def around(self, surroundings: Surroundings) -> Tensor:
        """Each class's share of the labels one hop away, by channel, and two hops away.

        A node's own label is taken out, so labelled nodes look like the others.
        """
        near, labels, prior = surroundings.near, self.one_hot(surroundings.num_nodes), self.prior()

        def shares(counts: Tensor) -> Tensor:
            total = counts.sum(1, keepdim=True)
            return torch.cat([(counts + prior) / (total + 1) - prior, total.log1p() / 4], dim=1)

        two_hops = near.mean(near.mean(labels)) - near.chance_of_return() * labels
        # What rounding leaves of a node's own label would give it away to a tree.
        two_hops = torch.where(two_hops > 1e-5, two_hops, 0)
        one_hop = surroundings.by_channel(lambda channel: shares(channel.adjacency @ labels))
        return torch.cat([one_hop, shares(4 * two_hops * near.strength)], dim=1)
