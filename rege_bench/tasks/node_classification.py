"""Node classification on an attacked graph. The test labels never leave this module."""

from dataclasses import replace

import numpy as np

from rege_bench.attacks.base import Attack
from rege_bench.attacks.evasion import Evasion
from rege_bench.compute import array
from rege_bench.data.attacked import GivenAttack
from rege_bench.data.base import Data
from rege_bench.defenses.base import Defense
from rege_bench.errors import require
from rege_bench.fingerprints import digest
from rege_bench.tasks.base import Facts, Outcome, Task, Trial
from rege_bench.tasks.poisoning import flip_summary, poison


def attack_flips(attack: Attack | GivenAttack, data: Data, facts: Facts) -> np.ndarray:
    labels = data.labels()
    with facts.timing("attack"):
        if isinstance(attack, GivenAttack):
            pairs = attack.flips(data)
        else:
            pairs = poison(attack, data.graph, labels.for_attacker())
    facts.fingerprints["flips"] = digest(np.unique(pairs, axis=0))
    facts.flips = flip_summary(pairs, data.graph, labels.train)
    return pairs


class NodeClassification(Task):
    attack: Attack | GivenAttack
    defense: Defense

    def prepare(self, facts: Facts) -> Trial:
        data = self.load(facts, split=True)
        labels, split, attack = data.labels(), data.split, self.attack
        assert split is not None
        require(len(split.test), "No labelled node is left for testing. Use task=embed instead.")
        require(
            labels.num_classes > 1,
            "All labelled nodes have one class, so there is nothing to classify.",
        )
        self.defense.check(data.graph)
        facts.fingerprints["split"] = split.fingerprint

        # Poisoning comes before training. Evasion comes after it, aimed at the trained defense
        # or transferred from the attack's surrogate.
        threat = attack.threat if isinstance(attack, Evasion) else "poisoning"
        attacked = data.graph
        if threat != "evasion":
            attacked = data.graph.flip(attack_flips(attack, data, facts))

        def accuracy(predictions: np.ndarray, nodes: np.ndarray = split.test) -> float:
            return float((predictions[nodes] == data.classes[nodes]).mean())

        def trial(seed: int) -> Outcome:
            fit = self.defense(attacked if threat == "poisoning" else data.graph, labels, seed)
            if isinstance(attack, Evasion) and threat != "poisoning":
                require(
                    fit.victim,
                    f"{type(self.defense).__name__} has no forward pass to evade. Use"
                    " attack.threat=poisoning.",
                )
                assert fit.victim is not None
                evaded, details = attacked, fit.details
                if threat == "evasion":
                    pairs = attack.evade(fit.victim, data.graph, labels.for_attacker(), seed)
                    evaded = data.graph.flip(pairs)
                    details = {**details, "flips": flip_summary(pairs, data.graph, labels.train)}
                fit = replace(
                    fit,
                    logits=array(fit.victim.predict(evaded)),
                    details=details,
                    stage_predictions=[],
                )
            predictions = fit.logits.argmax(axis=1)
            metrics = {"accuracy": accuracy(predictions)}
            if len(split.validation):
                metrics["validation_accuracy"] = accuracy(predictions, split.validation)
            if fit.stage_predictions:  # What selecting on test labels would report. In no table.
                metrics["leaky_best_view_accuracy"] = max(map(accuracy, fit.stage_predictions))
            return Outcome(metrics, fit.details, fit.curves, fit.radii)

        return trial
