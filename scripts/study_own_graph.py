"""The figures that docs/own-graph.md and docs/auto.md quote. Each study prints Markdown.

Usage: python -m scripts.study_own_graph STUDY [SPLIT_SEED]

The studies are kinds, benchmarks, trust, edges, anomalies, links, new_nodes and rege_radii. With a
SPLIT_SEED, the citation graphs get a split of that seed and are attacked afresh, which is how to
try a change without looking at the benchmark's test scores.
"""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from scipy.stats import rankdata, spearmanr
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.preprocessing import scale

import rege_bench as rb
from rege_bench.attacks.poisoning import poison
from rege_bench.data.attacked import ProGnnMeta
from rege_bench.data.base import Data, from_matrices, stratified_split
from rege_bench.data.download import fetch
from rege_bench.defenses.auto.surroundings import Surroundings, reading_of
from rege_bench.graph import Graph, Split, entries_at
from rege_bench.models.normalization import normalized
from rege_bench.own_graph.links import missing_links
from rege_bench.uncertainty.model_radii import QUICK
from rege_bench.uncertainty.prediction_sets import calibration_error
from rege_bench.uncertainty.rewiring import rewired
from rege_bench.uncertainty.spectrum import spectrum
from scripts.kinds import KINDS

Study = dict[str, dict[str, float]]  # By row, then by column.
GRAPHS = ("cora", "citeseer", "cora_ml", "polblogs")
HETEROPHILOUS = ("chameleon", "squirrel", "actor", "minesweeper", "tolokers")
SPLIT_SEED = int(sys.argv[2]) if sys.argv[2:] else None


def citation(name: str, attack: str = "clean") -> tuple[Data, Graph]:
    """The graph under an attack at 10 %, and the clean graph."""
    data = rb.dataset(name, split_seed=SPLIT_SEED)
    if attack == "clean":
        return data, data.graph
    if attack == "Meta" and SPLIT_SEED is None:
        flips = ProGnnMeta().flips(data)
    else:
        method = rb.Meta() if attack == "Meta" else rb.MinMax()
        flips = poison(method, data.graph, data.labels().for_attacker()).flips
    return replace(data, graph=data.graph.flip(flips)), data.graph


def simple_baselines(data: Data) -> list[np.ndarray]:
    """What a data scientist would try first, written with scikit-learn and not with our experts."""
    graph, labels = data.graph, data.labels()
    train, answers = labels.train, labels.train_labels
    known = np.zeros((graph.num_nodes, labels.num_classes))
    known[train, answers] = 1
    arcs = graph.adjacency if graph.directed is None else graph.directed
    degrees = np.c_[graph.degree, arcs.sum(axis=0), arcs.sum(axis=1)]
    tried = [
        (RandomForestClassifier(min_samples_leaf=3, random_state=0), degrees),
        (LogisticRegression(max_iter=300), np.c_[arcs @ known, arcs.T @ known]),
    ]
    if graph.features is not None:
        x = graph.features.toarray()
        is_table = x.shape[1] <= 100
        x = scale(x.astype(float)) if is_table else x
        trees = HistGradientBoostingClassifier if is_table else RandomForestClassifier
        tried += [(LogisticRegression(max_iter=300), x), (trees(random_state=0), x)]
        graph = Graph(graph.adjacency, x)
    a, spread = normalized(graph.adjacency, loops=0), known
    for _ in range(50):
        spread = 0.9 * (a @ spread) + 0.1 * known
    gcn = rb.Undefended(model=rb.GCN(hidden=32))(graph, labels).logits
    others = [scores.argmax(axis=1) for scores in (spread + 1e-12 * known.mean(axis=0), gcn)]
    return [model.fit(x[train], answers).predict(x) for model, x in tried] + others


def kinds() -> Study:
    """Three graphs of each kind, with seeds that guided no design. A third of the nodes has labels.

    The best baseline is picked by its mean test score, for each score, which favours it.
    """
    cases: dict[str, Callable[[int], Data]] = {**KINDS, "few_labels": lambda _: rb.dataset("cora")}
    study: Study = {}
    for name, make in cases.items():
        scores = []
        for seed in (11, 12, 13):
            data = make(seed)
            train = stratified_split(data.classes, seed, train=1 / 3).train
            if name == "few_labels":
                by_class = [train[data.classes[train] == k] for k in range(7)]
                rng = np.random.default_rng(seed)
                train = np.concatenate([rng.choice(some, 5, replace=False) for some in by_class])
            test = np.setdiff1d(np.flatnonzero(data.classes >= 0), train)
            data = replace(data, split=Split(train, train[:0], test))
            ours = rb.Auto()(data.graph, data.labels(), seed).logits.argmax(axis=1)
            y = data.classes[test]
            guesses = [guess[test] for guess in (ours, *simple_baselines(data))]
            scores.append([[(g == y).mean(), f1_score(y, g, average="macro")] for g in guesses])
        ours, *others = np.mean(scores, axis=0)
        best = np.max(others, axis=0)
        columns = ("Accuracy", "Best baseline's", "Macro-F1", "Best baseline's F1")
        study[name] = dict(zip(columns, (ours[0], best[0], ours[1], best[1]), strict=True))
    study["Mean"] = pd.DataFrame(study).mean(axis=1).to_dict()
    return study


def benchmarks() -> Study:
    """As `defense=auto` scores: five seeds on Pro-GNN's split, or one on each published split."""

    def score(method: rb.Defense, data: Data, seed: int) -> float:
        assert data.split is not None
        logits, y = method(data.graph, data.labels(), seed).logits, data.classes[data.split.test]
        logits = logits[data.split.test]
        if data.metric == "auc":
            return float(roc_auc_score(y, logits[:, 1] - logits[:, 0]))
        return float((logits.argmax(axis=1) == y).mean())

    cases = {
        f"{name}, {attack}": [citation(name, attack)[0]] * 5
        for attack in ("clean", "Meta")
        for name in GRAPHS
    }
    for name in HETEROPHILOUS if SPLIT_SEED is None else ():
        cases[name] = [rb.dataset(name, split_number=k) for k in range(10)]
    return {
        name: {
            column: float(np.mean([score(method, data, k) for k, data in enumerate(runs)]))
            for column, method in {"auto": rb.Auto(), "rege_plus": rb.REGEPlus()}.items()
            if column == "auto" or name not in HETEROPHILOUS
        }
        for name, runs in cases.items()
    }


def trust() -> Study:
    """`embed` with the split given, on its test nodes. The last three columns are for the same
    labels given without a split, so that `auto` cross-validates on them all."""
    study: Study = {}
    for attack in ("clean", "Meta"):
        for name in GRAPHS:
            data, rng = citation(name, attack)[0], np.random.default_rng(1)
            assert data.split is not None
            test, y = data.split.test, data.classes[data.split.test]
            pooled = data.classes.copy()
            pooled[test] = -1
            given, free = rb.embed(data), rb.embed(replace(data, classes=pooled, split=None))
            p, right = given.probabilities[test], given.logits[test].argmax(axis=1) == y
            predictor = given.fitted().predictor
            moved = [predictor.embeddings(rewired(data.graph, None, rng)) for _ in range(20)]
            inside = np.linalg.norm(moved - given.embeddings, axis=2) <= given.radius
            z, labelled = given.embeddings, np.flatnonzero(pooled >= 0)
            probe = LogisticRegression(max_iter=500).fit(z[labelled], pooled[labelled])
            study[f"{name}, {attack}"] = {
                "ECE": calibration_error(p, y),
                "Coverage": given.in_set[test, y].mean(),
                "Set size": given.in_set[test].sum(axis=1).mean(),
                "Errors found, AUC": roc_auc_score(right, p.max(axis=1)),
                "Radius coverage": inside.mean(),
                "Linear probe": probe.score(z[test], y),
                "Accuracy, no split": (free.logits[test].argmax(axis=1) == y).mean(),
                "ECE, no split": calibration_error(free.probabilities[test], y),
                "Coverage, no split": free.in_set[test, y].mean(),
            }
    study["Mean"] = pd.DataFrame(study).mean(axis=1).to_dict()
    return study


def edges() -> Study:
    """The AUC with which `uncertainty` finds the edges that an attack added."""
    study: Study = {"Meta": {}, "MinMax": {}}
    for attack, row in study.items():
        for name in GRAPHS:
            data, clean = citation(name, attack)
            added = entries_at(clean.adjacency, data.graph.edges) == 0
            row[name] = roc_auc_score(added, rb.embed(data).edge_uncertainty)
        row["Mean"] = float(np.mean(list(row.values())))
    return study


def anomalies() -> Study:
    files = {
        "SL-GAD's Cora": "KimMeen/SL-GAD/dataset/cora.mat",
        "TAM's Facebook": "mala-lab/TAM-master/data/Facebook.mat",
    }
    row = {}
    for name, file in files.items():
        found = scipy.io.loadmat(fetch(file))
        data = from_matrices(found["Network"], found["Attributes"], None, weighted=False)
        row[name] = roc_auc_score(found["Label"].ravel(), rb.embed(data).oddness)
    return {"AUC": row}


def links() -> Study:
    """How many of a hidden tenth of the edges are among the top 100, as a mean over three draws."""
    study: Study = {}
    for name in ("cora", "citeseer", "cora_ml", "pubmed", "blogcatalog", "flickr", *HETEROPHILOUS):
        whole, hits = rb.dataset(name).graph.unweighted(), []
        for seed in range(3):
            rng = np.random.default_rng(seed)
            graph = whole.flip(rng.permutation(whole.edges)[: whole.num_edges // 10])
            features = Surroundings(reading_of(graph), graph).own
            a, weights = graph.adjacency, 1 / np.log(graph.degree.clip(min=2))
            paths = sp.triu(a @ sp.diags_array(weights) @ a, k=1, format="csr")
            paths = (paths - paths * a).tocoo()
            theirs = np.stack(paths.coords, axis=1)[np.argsort(-paths.data, kind="stable")[:100]]
            ours = missing_links(graph, features, None, 100, rng)[0]
            hits.append([entries_at(whole.adjacency, pairs).sum() for pairs in (ours, theirs)])
        study[name] = dict(zip(("Ours", "Adamic-Adar"), np.mean(hits, axis=0), strict=True))
    study["Mean"] = pd.DataFrame(study).mean(axis=1).to_dict()
    return study


def new_nodes() -> Study:
    """A tenth of the nodes is left out of the fit, and a third of the others has labels."""
    study: Study = {}
    for name in (*GRAPHS, "chameleon", "squirrel"):
        data, scores = rb.dataset(name), []
        graph, n = data.graph, data.graph.num_nodes
        for seed in range(5):
            order = np.random.default_rng(seed).permutation(n)
            a = graph.adjacency[order][:, order]
            x = None if graph.features is None else graph.features[order]
            y, old, train = data.classes[order], n - n // 10, np.arange(n * 3 // 10)
            labels = rb.Labels(len(data.class_names), train, y[train], train[:0], train[:0])
            part = Graph(a[:old, :old], None if x is None else x[:old])
            later = rb.Auto()(part, labels, seed).predictor(Graph(a, x))
            refit = rb.Auto()(Graph(a, x), labels, seed).logits
            scores.append([(z.argmax(axis=1) == y)[old:].mean() for z in (later, refit)])
        study[name] = dict(zip(("Predicted later", "Refit"), np.mean(scores, axis=0), strict=True))
    return study


def rege_radii() -> Study:
    """Rank correlations with the full radii.

    The filter is the best that an estimate from the row sums and the edges could do without the
    views' own extremes: it has every eigenpair, one span of 1.4 and an offset of 0.18.
    """
    study: Study = {}
    for name in ("cora", "citeseer", "polblogs", "fraud"):
        data = KINDS[name](0, 2000) if name in KINDS else rb.dataset(name)
        if name in KINDS:  # As a table of nodes would be encoded.
            x = scale(data.graph.x.toarray().astype(float))
            data = replace(data, graph=Graph(data.graph.adjacency, x))
        data = replace(data, split=stratified_split(data.classes, 0, 0.8, 0.1))
        graph, labels, n = data.graph, data.labels(), data.graph.num_nodes
        pairs = spectrum(graph, n)
        filtered = pairs.values * rankdata(abs(pairs.values).round(6)) / (1.4 * n)
        w = (pairs.vectors * filtered) @ pairs.vectors.T + 0.18
        estimate = w.sum(axis=1) - 2 * (graph.adjacency * (w - 0.5).clip(min=0)).sum(axis=1)
        exact, full = rb.data_radii(data), rb.ModelRadii().of(graph, labels).radii
        few_eigenpairs = rb.Scale(exact_up_to=1000, anchors=n // 5)
        study[name] = {
            "ddr, 300 eigenpairs": spearmanr(exact, rb.data_radii(data, scale=few_eigenpairs))[0],
            "ddr, one filter": spearmanr(exact, estimate)[0],
            "mdr, quick": spearmanr(full, QUICK.of(graph, labels).radii)[0],
            "mdr, another seed": spearmanr(full, rb.ModelRadii(seed=1).of(graph, labels).radii)[0],
        }
    return study


if __name__ == "__main__":
    studies = kinds, benchmarks, trust, edges, anomalies, links, new_nodes, rege_radii
    table = pd.DataFrame({study.__name__: study for study in studies}[sys.argv[1]]()).T
    print("| |", " | ".join(table.columns), "|\n|---" + "|---" * len(table.columns) + "|")
    for row, values in table.iterrows():
        print(f"| {row} |", " | ".join("" if np.isnan(v) else f"{v:.3f}" for v in values), "|")
