"""Poisoning that knows the defense, after Mujkanovic et al., "Are Defenses for Graph Neural
Networks Robust?", NeurIPS 2022.

It tries several attacks, trains its own copy of the defense on each poisoned graph, and keeps the
most harmful. Harm is judged by the labels that the attacker knows, and by its guesses of the rest.
"""

from functools import cached_property
from typing import ClassVar, Literal, get_args

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from rege_bench.attacks.base import Attack, Perturbation
from rege_bench.attacks.grad import GraD
from rege_bench.attacks.guesses import class_beliefs
from rege_bench.attacks.knowledge import Aim, MoreLabels
from rege_bench.attacks.meta import Meta, MetaMargin
from rege_bench.attacks.meta_pgd import MetaPGD
from rege_bench.attacks.minmax import MinMax
from rege_bench.attacks.poisoning import poison
from rege_bench.attacks.prbcd import PRBCD, BlockAscent
from rege_bench.attacks.unrolled import refined, unrolled
from rege_bench.compute import array, progress, seeded
from rege_bench.defenses.base import Defense, Fit
from rege_bench.defenses.rege_plus import REGEPlus
from rege_bench.errors import require
from rege_bench.graph import Graph, Labels, Split, TrainingLabels
from rege_bench.models.predictor import Predictor

Try = Literal[
    "meta_pgd", "meta_pgd_validation", "meta_pgd_both", "meta_margin", "meta", "grad", "minmax",
    "prbcd", "self_training", "predictor", "training",
]  # fmt: skip
ON_SURROGATES: dict[Try, type[Attack]] = {
    "meta_pgd": MetaPGD,
    "meta_margin": MetaMargin,
    "meta": Meta,
    "grad": GraD,
    "minmax": MinMax,
    "prbcd": PRBCD,
}
THROUGH_VALIDATION: dict[Try, Aim] = {"meta_pgd_validation": "validation", "meta_pgd_both": "both"}
FIRST_OWN_SEED = 2**30  # The attacker's copies never share a seed with the fits that are scored.


class Adaptive(BlockAscent, Attack):
    """It aims at the job's defense, unless it is given another. What it `tries`:

    predictor       PR-BCD against the defense as trained on the clean graph
    training        along the gradient of the defense's training, where that can be had
    self_training   the same, for REGE+
    the others      those attacks, whose flips all defenses share
    """

    max_nodes: ClassVar[float] = 20_000

    defense: Defense | None = None
    tries: list[Try] = Field(list(get_args(Try)), min_length=1)
    steps: PositiveInt = 50
    lr: PositiveFloat = 2000.0
    exchanges: NonNegativeInt = 30

    def against(self, defense: Defense) -> Attack:
        return self if self.defense else self.model_copy(update={"defense": defense})

    def perturb(self, graph: Graph, labels: TrainingLabels, budget: int) -> Perturbation:
        require(self.defense, "The adaptive attack needs a defense, as in Adaptive(defense=...).")
        if budget == 0:
            return Perturbation()
        contest = Contest(self, graph, labels, budget)
        for name in progress(self.tries, "Adaptive attack"):
            contest.run(name)
        require(
            contest.accuracy,
            f"None of attack.tries={self.tries} can be made on this defense and split."
            " Add one that needs no gradient of it, such as meta_pgd.",
        )
        winner = contest.leader()
        expected = {name: round(value, 4) for name, value in contest.accuracy.items()}
        return Perturbation(contest.flips[winner], details={"winner": winner, "tried": expected})


class Contest:
    """The flips tried so far, each with the accuracy that the attacker expects of the defense."""

    def __init__(self, attack: Adaptive, graph: Graph, labels: TrainingLabels, budget: int) -> None:
        assert attack.defense is not None
        self.attack, self.defense, self.graph, self.budget = attack, attack.defense, graph, budget
        self.labels = labels.aimed_at("training") if isinstance(labels, MoreLabels) else labels
        self.beliefs = array(class_beliefs(graph, self.labels, attack.seed))
        train, validation = self.labels.train, self.labels.validation
        guesses = self.beliefs.argmax(1)
        self.defenders = Labels(
            labels.num_classes, train, guesses[train], validation, guesses[validation]
        )
        self.flips: dict[str, np.ndarray] = {}
        self.accuracy: dict[str, float] = {}
        self.fits: dict[str, Fit] = {}

    def leader(self) -> str:
        return min(self.accuracy, key=self.accuracy.__getitem__)

    def _fit(self, graph: Graph) -> Fit:
        return self.defense(graph, self.defenders, FIRST_OWN_SEED + self.attack.seed % 2**30)

    @cached_property
    def clean(self) -> Fit:
        return self._fit(self.graph)

    def _enter(self, name: str, flips: np.ndarray) -> None:
        fit = self._fit(self.graph.flip(flips))
        victims = self.labels.victims(self.graph.num_nodes)
        accuracy = float(self.beliefs[victims, fit.logits[victims].argmax(1)].mean())
        if accuracy < self.accuracy.get(name, np.inf):
            self.flips[name], self.accuracy[name], self.fits[name] = flips, accuracy, fit

    def _shared(self, attack: Attack, labels: TrainingLabels) -> np.ndarray:
        same = {name: getattr(self.attack, name) for name in ("rate", "seed", "knows")}
        return poison(attack.model_copy(update=same), self.graph, labels).flips

    def run(self, name: Try) -> None:
        """Make one try, unless the defense or the split gives it no hold."""
        if name in ON_SURROGATES:
            self._enter(name, self._shared(ON_SURROGATES[name](), self.labels))
        elif name in THROUGH_VALIDATION:
            if len(self.labels.validation):
                labels = self._with_validation_labels().aimed_at(THROUGH_VALIDATION[name])
                self._enter(name, self._shared(MetaPGD(), labels))
        elif name == "self_training":
            attack = Adaptive(defense=REGEPlus(), tries=["training"])
            self._enter(name, self._shared(attack, self.labels))
        elif self.defense.differentiable:
            with seeded(self.attack.seed):
                self._through_predictor() if name == "predictor" else self._through_training()

    def _with_validation_labels(self) -> MoreLabels:
        """An attacker without them still knows which nodes they are, and uses its guesses."""
        if isinstance(self.labels, MoreLabels):
            return self.labels
        train, validation = self.labels.train, self.labels.validation
        labelled = np.isin(np.arange(self.graph.num_nodes), np.r_[train, validation])
        classes = np.where(labelled, self.beliefs.argmax(1), -1)
        split = Split(train, validation, train[:0])
        return MoreLabels(
            self.labels.num_classes, train, classes[train], validation, classes, split
        )

    def _ascend(self, victim: Predictor) -> np.ndarray:
        guesses = self.beliefs.argmax(1)
        return self.attack.ascend(victim, self.graph, self.labels, self.budget, guesses)

    def _through_predictor(self) -> None:
        assert self.clean.predictor is not None
        self._enter("predictor", self._ascend(self.clean.predictor))

    def _through_training(self) -> None:
        assert self.clean.predictor is not None
        if own := self.clean.predictor.relaxed_training(self.graph, self.defenders):
            self._enter("training", self._ascend(own))
        # A defense that chooses its settings on validation is met where the attack has driven it.
        leader = self.leader() if self.accuracy else None
        predictor = (self.fits[leader] if leader else self.clean).predictor
        assert predictor is not None
        if training := own or unrolled(predictor, self.labels):
            given = self.graph, self.labels, self.budget, self.attack.exchanges, self.attack.seed
            self._enter("training", refined(self._shared(MetaPGD(), self.labels), training, *given))
