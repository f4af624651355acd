"""Node classification on an attacked graph. The test labels never leave this module."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rege_bench.attacks.base import Attack, Perturbation
from rege_bench.attacks.evasion import Evasion
from rege_bench.attacks.poisoning import flip_summary, poison
from rege_bench.attacks.targeted import TargetedAttack
from rege_bench.data.attacked import GivenAttack
from rege_bench.data.base import Data
from rege_bench.defenses.base import Defense, Fit
from rege_bench.errors import require
from rege_bench.graph import Graph, TrainingLabels
from rege_bench.tasks.base import Conditions, GroupTrial, Outcome, Outcomes, Task, Trial
from rege_bench.tasks.export import export_graph, save_predictions


def scores(logits: np.ndarray, data: Data, nodes: np.ndarray) -> dict[str, float]:
    """The score that the graph is published with comes first."""
    truth = data.classes[nodes]
    accuracy = {"accuracy": float((logits[nodes].argmax(axis=1) == truth).mean())}
    if data.metric != "auc":
        return accuracy
    from sklearn.metrics import roc_auc_score

    return {"auc": float(roc_auc_score(truth, logits[nodes, 1] - logits[nodes, 0])), **accuracy}


class NodeClassification(Task):
    """Poisoning comes before training. Evasion comes after it, and its flips are either aimed at
    the trained predictor or transferred from the attack's surrogate."""

    attack: Attack | TargetedAttack | GivenAttack
    defense: Defense
    predictions: Path | None = None
    export: Path | None = None

    @property
    def threat(self) -> str:
        return self.attack.threat if isinstance(self.attack, Evasion) else "poisoning"

    def check(self, data: Data) -> None:
        num_classes = data.labels().num_classes
        assert data.split is not None
        require(
            len(data.split.test), "No labelled node is left for testing. Use task=embed instead."
        )
        require(
            num_classes > 1, "All labelled nodes have one class, so there is nothing to classify."
        )
        self.defense.check(data.graph)
        if self.threat != "poisoning":
            self.defense.require_predictor("Evasion", "use attack.threat=poisoning")
        require(
            self.threat != "evasion" or self.defense.differentiable,
            "This model has no gradient in the edge weights, which attack.threat=evasion follows."
            " Use attack.threat=transfer.",
        )
        require(
            self.threat != "evasion" or self.export is None,
            "Under attack.threat=evasion each seed meets other flips, so there is no graph to"
            " export.",
        )

    def poisoning(self, data: Data) -> tuple[Attack, Graph, TrainingLabels]:
        """The attack, with all that it may see."""
        assert isinstance(self.attack, Attack)
        labels = data.labels_known_to(self.attack.knows, self.attack.aims_at)
        return self.attack.against(self.defense), data.graph, labels

    def perturbation(self, data: Data, conditions: Conditions) -> Perturbation:
        labels, kind = data.labels(), "flips"
        with conditions.timing("attack"):
            if isinstance(self.attack, GivenAttack):
                result = Perturbation(self.attack.flips(data), targets=self.attack.targets(data))
            elif isinstance(self.attack, TargetedAttack):
                assert data.split is not None
                nodes = self.attack.targets(data.graph, data.split.test)
                result = self.attack(data.graph, labels.for_attacker(), nodes, data.classes[nodes])
            else:
                attack, graph, known = self.poisoning(data)
                result = poison(attack, graph, known)
                if attack is not self.attack:  # Tables expect a column to share its "flips".
                    kind = "aimed_flips"
        if result.targets is not None:
            conditions.notes.append(
                f"It is scored on the attack's {len(result.targets):,} targets."
            )
        conditions.fingerprints[kind] = result.fingerprint
        conditions.flips = flip_summary(result.flips, data.graph, labels.train) | result.details
        return result

    def prepare(self, conditions: Conditions) -> Trial:
        data = self.load(conditions, split=True)
        if isinstance(self.attack, GivenAttack):
            data = self.attack.with_its_split(data)
        self.check(data)
        labels, split = data.labels(), data.split
        assert split is not None
        conditions.notes += self.defense.ignored(data.graph)
        conditions.fingerprints["split"] = split.fingerprint
        change = Perturbation() if self.threat == "evasion" else self.perturbation(data, conditions)
        attacked = change.on_graph(data.graph)
        scored = split.test if change.targets is None else change.targets
        if self.export:
            export_graph(self.export, attacked, change.on_labels(labels), data, scored)

        poisoned = self.threat == "poisoning"
        given = (attacked, change.on_labels(labels)) if poisoned else (data.graph, labels)

        def outcome(seed: int, fit: Fit) -> Outcome:
            fit = fit if poisoned else self._evaded(fit, data, attacked, seed)
            metrics = scores(fit.logits, data, scored)
            if len(split.validation):
                validation = scores(fit.logits, data, split.validation)
                metrics |= {f"validation_{name}": value for name, value in validation.items()}
            if fit.stage_predictions:  # What selecting on test labels would report. In no table.
                right = ((stage == data.classes)[scored].mean() for stage in fit.stage_predictions)
                metrics["leaky_best_view_accuracy"] = float(max(right))
            if self.predictions:
                save_predictions(self.predictions / f"seed{seed}.csv", fit.logits, data)
            return Outcome(metrics, fit.details, fit.curves, fit.radii)

        def run(seeds: Sequence[int]) -> Outcomes:
            return ((seed, outcome(seed, fit)) for seed, fit in self.defense.fits(*given, seeds))

        return GroupTrial(run, self.defense.seeds_at_once(*given))

    def _evaded(self, fit: Fit, data: Data, transferred: Graph, seed: int) -> Fit:
        """A fit on the clean graph, with the logits that its predictor gives on the attacked
        one."""
        assert fit.predictor is not None and isinstance(self.attack, Evasion)
        attacked, details, labels = transferred, dict(fit.details), data.labels()
        if self.threat == "evasion":
            aimed = self.attack.evade(fit.predictor, *self.poisoning(data)[1:], seed)
            attacked = aimed.on_graph(data.graph)
            details["flips"] = flip_summary(aimed.flips, data.graph, labels.train)
        return replace(fit, logits=fit.predictor(attacked), details=details, stage_predictions=[])
