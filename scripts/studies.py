"""Measurements behind the docs that are not cells of a table. Each prints Markdown.

Usage: python scripts/studies.py radii | approximation | ablation
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from rege_bench.attacks.adaptive import Adaptive
from rege_bench.attacks.base import Attack
from rege_bench.attacks.meta_pgd import MetaPGD
from rege_bench.attacks.poisoning import poison
from rege_bench.data.attacked import ProGnnMeta
from rege_bench.data.base import Data
from rege_bench.data.published import Citation
from rege_bench.defenses.base import Defense
from rege_bench.defenses.rege import REGE
from rege_bench.defenses.rege_plus import REGEPlus
from rege_bench.graph import Graph
from rege_bench.papers.published import layouts
from rege_bench.reporting.names import Names
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import ModelRadii
from rege_bench.uncertainty.spectrum import Scale

Study = dict[str, dict[str, float]]  # By column, then by row.
ABLATIONS = {
    "All parts": {},
    "One round": {"rounds": 1},
    "No trust from labels": {"label_power": 0},
    "No trust from agreement": {"agreement_power": 0},
    "No balancing of the classes": {"balancing_steps": 0},
}


def accuracy(defense: Defense, data: Data, graph: Graph, seeds: int) -> float:
    assert data.split is not None
    right = [
        defense(graph, data.labels(), seed).logits.argmax(1) == data.classes
        for seed in range(seeds)
    ]
    return float(np.mean(right, axis=0)[data.split.test].mean())


def rege_d(name: str, **settings: Scale) -> REGE:
    return REGE(noise=10 if name == "citeseer" else 1, **settings)


def radii() -> Study:
    """The AUC of each score on the test nodes of Pro-GNN's graphs at 10 %, for one seed."""
    study: Study = {}
    for name in layouts()["graphs"]:
        data = Citation(graph=name, lcc=True).load()
        flips, test = ProGnnMeta().flips(data), data.split.test
        graph = data.graph.flip(flips)
        logits = rege_d(name)(graph, data.labels()).logits
        scores = {
            "data radius": DataRadii().of(graph).radii,
            "model radius": ModelRadii().of(graph, data.labels()).radii,
            "degree": graph.degree,
            "1 − confidence": -softmax(logits.astype(float), axis=1).max(axis=1),
        }
        truths = {
            "Wrong prediction": logits.argmax(1) != data.classes,
            "Attacked node": np.isin(np.arange(len(logits)), flips),
        }
        study[Names().dataset(name)] = {
            f"{what}, by {by}": roc_auc_score(truth[test], score[test])
            for what, truth in truths.items()
            for by, score in scores.items()
        }
    return study


def approximation() -> Study:
    """The large-graph path, on Pro-GNN's graphs at 10 %, with n / 5 anchors as on PubMed."""
    study: Study = {}
    for name in ("cora", "cora_ml"):
        data = Citation(graph=name, lcc=True).load()
        graph = data.graph.flip(ProGnnMeta().flips(data))
        scale = Scale(exact_up_to=1000, anchors=graph.num_nodes // 5)
        exact, approximate = DataRadii().of(graph).radii, DataRadii().of(graph, scale).radii
        study[Names().dataset(name)] = {
            "Rank correlation of the radii": spearmanr(exact, approximate).statistic,
            "Mean difference of the radii": abs(exact - approximate).mean(),
            "Largest difference of the radii": abs(exact - approximate).max(),
            "Accuracy, exact (3 seeds)": accuracy(rege_d(name), data, graph, 3),
            "Accuracy, approximate (3 seeds)": accuracy(rege_d(name, scale=scale), data, graph, 3),
        }
    return study


def ablation() -> Study:
    """REGE+ on its development split, as a mean over the three citation graphs."""
    scores = defaultdict(list)
    for name in ("cora", "citeseer", "cora_ml"):
        data = Citation(graph=name, lcc=True, split_seed=101).load()
        labels = data.labels_known_to("all_labels", None)
        for row, settings in ABLATIONS.items():
            defense = REGEPlus(**settings)
            attacks: dict[str, Attack] = {
                "Clean": MetaPGD(rate=0),
                "Meta-PGD": MetaPGD(),
                "Aimed at it": Adaptive(defense=defense, tries=["training"], steps=25, exchanges=0),
            }
            for column, attack in attacks.items():
                graph = data.graph.flip(poison(attack, data.graph, labels).flips)
                scores[column, row].append(accuracy(defense, data, graph, 1))
    return {column: {row: np.mean(scores[column, row]) for row in ABLATIONS} for column in attacks}


if __name__ == "__main__":
    table = pd.DataFrame(
        {"radii": radii, "approximation": approximation, "ablation": ablation}[sys.argv[1]]()
    )
    print("| |", " | ".join(table.columns), "|\n|---" + "|---" * len(table.columns) + "|")
    for row, values in table.iterrows():
        print(f"| {row} |", " | ".join(f"{value:.3f}" for value in values), "|")
