"""The panel of experts: what each one reads, and the graphs on which it is worth asking."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from torch import Tensor

from rege_bench.defenses.auto.linear import Expert, Linear, Propagation
from rege_bench.defenses.auto.network import Deep
from rege_bench.defenses.auto.surroundings import Known, Surroundings
from rege_bench.defenses.auto.trees import Boosted, Forest
from rege_bench.defenses.rege_plus import REGEPlus
from rege_bench.graph import Labels
from rege_bench.models.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Robust(Expert):
    """REGE+, which holds up where the edges at the labelled nodes are poisoned."""

    predictor: Predictor
    featureless: bool

    @staticmethod
    def fit(surroundings: Surroundings, known: Known, validation: Known, seed: int) -> "Robust":
        """Without features it needs validation labels to choose its start, and sets a quarter of
        the known ones aside if there are none."""
        graph, featureless = surroundings.graph, surroundings.graph.features is None
        if featureless and len(validation.nodes) == 0 and (folds := known.folds(4)):
            known, validation = known.without(folds[0]), known.only(folds[0])
        labels = Labels(
            known.num_classes, known.nodes, known.classes, validation.nodes, validation.classes
        )
        predictor = REGEPlus()(graph, labels, seed).predictor
        assert predictor is not None
        return Robust(predictor, featureless)

    def logits(self, surroundings: Surroundings) -> Tensor:
        graph = surroundings.given_graph
        graph = graph.structure() if self.featureless else graph
        if surroundings.edges is None:
            return self.predictor.logits(graph)
        return self.predictor.relaxed_logits(graph, surroundings.edges)


@dataclass(frozen=True)
class Recipe:
    """How to fit an expert, and what it needs.

    A `portable` expert reads neither the known labels nor the places, so it also serves nodes that
    lie far from the fitted graph. One that is `embedded` is quick and smooth enough to go into the
    embedding. `slow` ones are left out on large graphs.
    """

    fit: Callable[..., Expert]
    portable: bool = False
    embedded: bool = False
    slow: bool = False
    needs: str | None = None
    fewest_labels: int = 0
    most_classes: float = np.inf

    def suits(self, surroundings: Surroundings, known: Known) -> bool:
        return (
            (self.needs is None or getattr(surroundings, self.needs).shape[1] > 0)
            and len(known.nodes) >= self.fewest_labels
            and known.num_classes <= self.most_classes
        )


def _linear(*blocks: str, penalty: float) -> Recipe:
    portable = not {"place", "labels"} & {*blocks}
    return Recipe(partial(Linear.fit, blocks=blocks, penalty=penalty), portable, embedded=True)


def _trees(kind: type[Forest] | type[Boosted], *blocks: str) -> Recipe:
    most_classes = 50 if kind is Boosted else np.inf
    fit = partial(kind.fit, blocks=blocks)
    return Recipe(fit, portable="labels" not in blocks, most_classes=most_classes)


AROUND = ("own", "one_hop", "two_hops", "role")
RECIPES = {
    "features": replace(_linear("measurements", "words", penalty=0.05), needs="own"),
    "damped_features": replace(_linear("measurements", "words", penalty=1.0), needs="own"),
    "smoothed": replace(_linear("smoothed", penalty=0.3), needs="own"),
    "hops": _linear(*AROUND, penalty=1.0),
    "place": _linear("place", penalty=0.1),
    "labels": replace(_linear("labels", penalty=0.3), most_classes=100),
    "propagation": Recipe(lambda _, known: Propagation(known)),
    "feature_forest": replace(_trees(Forest, "own", "columns"), needs="own"),
    "forest": _trees(Forest, *AROUND),
    "label_forest": _trees(Forest, *AROUND, "labels", "place"),
    "feature_boosting": replace(_trees(Boosted, "own", "columns"), needs="own", embedded=True),
    "boosting": replace(_trees(Boosted, "own", "one_hop", "role", "labels"), fewest_labels=100),
    "network": Recipe(Deep.fit, embedded=True, slow=True, fewest_labels=700),
    "rege_plus": Recipe(Robust.fit, portable=True, slow=True, most_classes=50),
}
