"""Missing links. A ranker learns to find a hidden tenth of the edges, and then looks for more."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from rege_bench.graph import Graph, entries_at
from rege_bench.models.triangles import blocks
from rege_bench.own_graph.pairs import Contexts, cosines, overlaps

HIDDEN_SHARE = 0.1
FEWEST_FOUND = 10
ADAMIC_ADAR_WEIGHT = 1.5
# Where so many of its first picks are hidden edges, Adamic-Adar is better at the top than the
# ranker, which learns from a graph with missing edges of its own and then only breaks ties.
ENOUGH_ALONE = 0.38
OF_DEGREES = 3
MOST_PATHS = 600_000_000  # Past this many paths of two edges, those through the hubs are skipped.
PATHS_AT_ONCE = 10_000_000
CANDIDATES = 100_000
MOST_WALKS = 2_000_000


def _best(keys: np.ndarray, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    kept = np.argpartition(-scores, count)[:count] if len(keys) > count else slice(None)
    return keys[kept], scores[kept]


def _two_hops_apart(graph: Graph) -> np.ndarray:
    """The keys i · n + j of the pairs with the highest Adamic-Adar scores, edges aside."""
    n, degree = graph.num_nodes, graph.degree.astype(float)
    by_degree = np.argsort(degree, kind="stable")
    weights = np.zeros(n, dtype=np.float32)
    middles = by_degree[np.cumsum(degree[by_degree] ** 2) <= MOST_PATHS]
    weights[middles] = 1 / np.log(degree[middles].clip(min=2))
    onward = sp.csr_array(sp.diags_array(weights) @ graph.adjacency)
    onward.eliminate_zeros()
    keys, scores, bar = np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.float32), 0.0
    for block in blocks(graph.adjacency @ (degree * (weights > 0)), PATHS_AT_ONCE):
        paths = (graph.adjacency[block] @ onward).tocoo()
        good = (paths.data > bar) & (paths.row + block.start < paths.col)
        pairs = np.c_[paths.row[good].astype(np.int64) + block.start, paths.col[good]]
        absent = entries_at(graph.adjacency, pairs) == 0
        found = np.r_[keys, pairs[absent] @ [n, 1]], np.r_[scores, paths.data[good][absent]]
        keys, scores = _best(*found, CANDIDATES)
        bar = scores.min() if len(keys) == CANDIDATES else 0
    return keys


def _three_hops_apart(graph: Graph, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of the pairs that random paths of three edges join, and how often they do.

    These are the only candidates in a graph with two sides.
    """
    a, n = graph.adjacency, graph.num_nodes
    walks = min(100 * graph.num_edges, MOST_WALKS)
    middle = graph.edges[np.arange(walks) * graph.num_edges // walks]
    ends = np.sort(a.indices[a.indptr[middle] + rng.integers(graph.degree[middle])], axis=1)
    ends = ends[ends[:, 0] != ends[:, 1]].astype(np.int64)
    keys, counts = np.unique(ends @ [n, 1], return_counts=True)
    absent = entries_at(a, np.stack(np.divmod(keys, n), axis=1)) == 0
    return keys[absent], counts[absent] * graph.num_edges / walks


@dataclass(frozen=True)
class Candidates:
    """The first trait is Adamic-Adar, the second the paths of three edges, and the last are of
    the degrees. All but those can only speak for a link."""

    pairs: np.ndarray
    traits: np.ndarray

    @staticmethod
    def of(
        graph: Graph, features: Tensor, sides: np.ndarray | None, rng: np.random.Generator
    ) -> "Candidates":
        walked, visits = _three_hops_apart(graph, rng)
        keys = np.sort(_best(walked, visits, CANDIDATES // 2)[0])
        if sides is None:  # Otherwise two hops lead back to the same side.
            keys = np.union1d(keys, _two_hops_apart(graph))
        pairs = np.stack(np.divmod(keys, graph.num_nodes), axis=1)
        place = np.searchsorted(walked, keys)
        three_hops = np.where(np.r_[walked, -1][place] == keys, np.r_[visits, 0][place], 0)
        shared = overlaps(graph, pairs, are_edges=False)
        degrees = np.log(np.sort(graph.degree[pairs], axis=1))
        columns = [shared[:, 1], np.log(three_hops + 0.01), shared[:, [0, 2, 3]], shared[:, 0] > 0]
        if features.shape[1]:
            columns.append(cosines(features, pairs))
            columns.append(Contexts(graph, features).cosines(pairs, are_edges=False))
        columns += [degrees, degrees.prod(axis=1)]
        return Candidates(pairs, np.column_stack(columns).astype(np.float32))


def _learnt_log_odds(traits: np.ndarray, found: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The mean of a logistic regression and of boosted trees."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    linear = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky"))
    trees = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.15,
        max_leaf_nodes=12,
        min_samples_leaf=40,
        l2_regularization=5,
        monotonic_cst=[1] * (traits.shape[1] - OF_DEGREES) + [0] * OF_DEGREES,
        early_stopping=False,
        random_state=0,
    )
    models = [model.fit(traits.astype(float), found) for model in (linear, trees)]
    return np.asarray(np.mean([model.decision_function(others) for model in models], axis=0))


def missing_links(
    graph: Graph, features: Tensor, sides: np.ndarray | None, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` pairs that are no edges, the likeliest first, and their scores.

    A score is the learnt log-odds plus a share of the log of Adamic-Adar, which orders the surest
    pairs better than so few examples can. A graph too small to learn from has only its paths.
    """
    graph = graph.unweighted().structure()
    if graph.num_edges < 2:
        return graph.edges[:0], np.zeros(0)
    hidden = graph.edges[rng.permutation(graph.num_edges)[: int(HIDDEN_SHARE * graph.num_edges)]]
    practice = Candidates.of(graph.flip(hidden), features, sides, rng)
    found = entries_at(graph.adjacency, practice.pairs) != 0
    candidates = Candidates.of(graph, features, sides, rng)
    scores = ADAMIC_ADAR_WEIGHT * candidates.traits[:, 0] + 0.001 * candidates.traits[:, 1]
    if min(found.sum(), (~found).sum()) >= FEWEST_FOUND and len(scores):
        by_adamic_adar = found[np.argsort(-practice.traits[:, 0])[:300]].mean()
        say = 0.01 if by_adamic_adar > ENOUGH_ALONE else 1
        scores = scores + say * _learnt_log_odds(practice.traits, found, candidates.traits)
    best = np.argsort(-scores, kind="stable")[:count]
    return candidates.pairs[best], scores[best]
