"""REGE: Shafi, Savcisens and Eliassi-Rad, "A Method for Incorporating Uncertainty in Graph
Embeddings".

A network is trained on spectral views of growing rank (Algorithm 2), with noise in proportion to
each node's radius (Eq. 2.9), and predicts on the graph as it is given.

The defaults follow the authors' code, which the published tables fit; `recipe=text` in the
configuration follows the paper.

Departures. Their code picks the view by test accuracy, and this one by validation accuracy. A
small graph has too few views to train at their learning rate, and the views of an approximated
one never reach A, so both go on with A itself.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from rege_bench.compute import array, shared, tensor
from rege_bench.defenses.base import NetworkDefense
from rege_bench.graph import Graph, Labels
from rege_bench.models.gcn import GCN
from rege_bench.models.network import Model
from rege_bench.training.loop import Training
from rege_bench.training.supervised import Finished, Seeds, labelled_inputs, train_on_views
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import ModelRadii
from rege_bench.uncertainty.spectrum import Scale, require_size
from rege_bench.uncertainty.views import Views

FEWEST_STAGES = 100
KEPT_BYTES = 500_000_000  # Views beyond this much are computed again for each seed.


class Curriculum:
    """The views of one graph, each computed when it is first reached, and shared by the seeds."""

    def __init__(self, views: Views, scale: Scale, graph: Graph) -> None:
        self._views = lambda: views.of(graph, scale)
        self._source = self._views()
        self._position = 0  # The number of the view that the source gives next.
        self.kept: list[sp.csr_array] = []
        self._bytes = 0

    def __iter__(self) -> Iterator[sp.csr_array]:
        yield from list(self.kept)
        if self._position != len(self.kept):
            self._source = itertools.islice(self._views(), len(self.kept), None)
        for number in itertools.count(len(self.kept)):
            self._position = -1  # It stays unknown if the view is interrupted.
            view = next(self._source, None)
            self._position = number + (view is not None)
            if view is None:
                return
            size = view.data.nbytes + view.indices.nbytes + view.indptr.nbytes
            if number == len(self.kept) and self._bytes + size <= KEPT_BYTES:
                self.kept.append(view)
                self._bytes += size
            yield view


_curriculum = shared(Curriculum, keep=1)


class REGE(NetworkDefense):
    """`views=None` is the ablation without a curriculum, which trains on A at every stage.

    The noise has a deviation of `noise` · r, or of `noise` · √r where the radius is a `variance`.
    `shuffle_radii` is a control that deals the radii out to the nodes at random.
    """

    model: Model = GCN(relu=False)
    training: Training = Training(epochs=100, lr=1e-4, weight_decay=0, select="accuracy")
    radii: DataRadii | ModelRadii = DataRadii()
    views: Views | None = Views()
    scale: Scale = Scale()
    patience: PositiveInt = 25
    noise: NonNegativeFloat = 1.0
    radius_is: Literal["deviation", "variance"] = "deviation"
    shuffle_radii: bool = False

    def check(self, graph: Graph) -> None:
        require_size(graph)

    def trained_model(self) -> Model:
        return self.model

    def seeds_at_once(self, graph: Graph, labels: Labels) -> int:
        return 1 if self.shuffle_radii else super().seeds_at_once(graph, labels)

    def train_seeds(self, graph: Graph, labels: Labels, seeds: Seeds) -> Finished:
        radii = self.radii.radii(graph, labels, self.scale)
        finished = train_on_views(
            self.model,
            self.training,
            graph,
            labels,
            seeds,
            self._stages(graph, labels),
            patience=self.patience,
            noise=self._deviation(radii),
        )
        return ((place, replace(trained, radii=radii)) for place, trained in finished)

    def _stages(self, graph: Graph, labels: Labels) -> Iterable[Any]:
        given = labelled_inputs(self.model, graph, labels)[0]
        count = graph.num_nodes // (self.views or Views()).step
        if self.views is None:
            return itertools.repeat(given, max(count, FEWEST_STAGES))
        views = (
            self.model.inputs(graph.with_adjacency(view), labels.train)
            for view in _curriculum(self.views, self.scale, graph)
        )
        spare = FEWEST_STAGES - count * self.scale.is_exact(graph)
        return itertools.chain(views, itertools.repeat(given, 0 if self.views.max_rank else spare))

    def _deviation(self, radii: np.ndarray) -> Tensor | None:
        if self.noise == 0:
            return None
        if self.shuffle_radii:
            radii = radii[array(torch.randperm(len(radii)))]
        deviation = np.sqrt(radii) if self.radius_is == "variance" else radii
        return self.noise * tensor(deviation)[:, None]
