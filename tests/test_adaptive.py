"""The stronger attacks, and what an attacker may know."""

import numpy as np
import pytest
from options import run_on, task_of, with_other_labels
from plain import QUICK

from rege_bench.attacks.adaptive import Adaptive
from rege_bench.attacks.exchange import Slopes, exchanged
from rege_bench.attacks.meta import Meta
from rege_bench.attacks.meta_pgd import MetaPGD
from rege_bench.attacks.poisoning import poison
from rege_bench.data.base import Data
from rege_bench.data.embedded import Synthetic
from rege_bench.defenses.base import Defense, Fit
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.rege_plus import REGEPlus
from rege_bench.defenses.validation_control import TrainedOnValidation
from rege_bench.errors import RegeError

SHORT = {"ascent_steps": 5, "exchanges": 40}


@pytest.fixture(scope="module")
def data():
    return Synthetic(nodes=300, classes=3).load()


def accuracy(defense, data: Data, flips):
    logits = defense(data.graph.flip(flips), data.labels()).logits
    return (logits.argmax(1) == data.classes)[data.split.test].mean()


def flips_of(attack, data):
    return poison(attack, data.graph, data.labels_known_to(attack.knows, attack.aims_at)).flips


@pytest.mark.parametrize(
    ("knows", "parts"),
    [
        ("training_labels", ["train"]),
        ("validation_labels", ["train", "validation"]),
        ("all_labels", ["train", "validation", "test"]),
    ],
)
def test_an_attacker_is_handed_the_labels_of_its_threat_and_no_others(knows, parts, small):
    allowed = np.sort(np.concatenate([getattr(small.split, part) for part in parts]))
    labels = small.labels_known_to(knows, None)
    nodes, classes = labels.known()
    assert sorted(nodes) == allowed.tolist() and (classes == small.classes[nodes]).all()
    others = with_other_labels(small, np.setdiff1d(range(60), allowed))
    assert others.labels_known_to(knows, None) == labels


def test_aiming_at_labels_that_are_not_known_is_refused(cli):
    assert "attack.knows" in cli.refused(QUICK, "attack=meta_pgd attack.aims_at=validation")


def test_knowing_the_validation_labels_closes_the_controls_door(data):
    blind, knowing = (
        accuracy(
            TrainedOnValidation(), data, flips_of(MetaPGD(knows=knows, rate=0.2, **SHORT), data)
        )
        for knows in ("training_labels", "validation_labels")
    )
    assert knowing < blind - 0.1


def test_meta_pgd_hurts_a_gcn_more_than_meta_does(data):
    ours, meta = (
        accuracy(Undefended(), data, flips_of(a, data)) for a in (MetaPGD(**SHORT), Meta())
    )
    assert ours < meta


def test_an_exchange_gives_up_the_weakest_flip_and_takes_no_two_at_one_node():
    offers = Slopes(
        np.array([3.0, 1, 2]), np.array([[7, 6], [6, 8], [1, 0], [8, 9]]), -np.arange(4)
    )
    flips = exchanged(np.array([[0, 1], [2, 3], [4, 5]]), 3, 1, 2 / 3, lambda _: offers)
    assert flips.tolist() == [[0, 1], [6, 7], [8, 9]]


def test_the_most_harmful_try_wins_and_the_record_names_it(data, cache, quick_tries):
    tries = "attack.tries=[minmax,predictor,training]"
    task = task_of("attack=adaptive", "attack.knows=all_labels", tries, "defense=rege_plus")
    task = task.model_copy(update={"attack": task.attack.model_copy(update={"steps": 25})})
    outcome, conditions = run_on(data, task)
    tried = conditions.flips["tried"]
    assert len(tried) == 3 and conditions.flips["winner"] == min(tried, key=tried.get) == "training"
    assert outcome.metrics["accuracy"] == pytest.approx(tried["training"], abs=1e-4)


@pytest.mark.parametrize("name", ["jaccard", "two_layers"])
def test_a_plug_in_is_attacked_through_its_predictor_and_its_training(name, small, quick_tries):
    task = task_of("attack=adaptive", "attack.tries=[predictor,training]", f"defense={name}")
    assert set(run_on(small, task)[1].flips["tried"]) == {"predictor", "training"}


def test_a_defense_that_gives_only_logits_still_meets_the_transferred_tries(small):
    class OnlyLogits(Defense):
        def fit(self, graph, labels, seed):
            return Fit(REGEPlus()(graph, labels).logits)

    given = small.graph, small.labels().for_attacker()
    attack = Adaptive(defense=OnlyLogits(), tries=["minmax", "predictor"])
    assert list(attack(*given).details["tried"]) == ["minmax"]
    with pytest.raises(RegeError, match="needs no gradient"):
        Adaptive(defense=OnlyLogits(), tries=["predictor"])(*given)


def test_each_defense_gets_flips_of_its_own_and_the_table_names_the_threat(cli, tmp_path):
    attack = "attack=adaptive attack.tries=[predictor] attack.steps=5 attack.knows=all_labels"
    cli("compare", QUICK, attack, f"defense=gcn,appnp runs=1 output={tmp_path / 'out'}")
    aimed = [record["fingerprints"].get("aimed_flips") for record in cli.records()]
    assert len(set(filter(None, aimed))) == 2
    table = (tmp_path / "out" / "table.md").read_text()
    assert "the attacker knows every label" in table and "§" not in table
