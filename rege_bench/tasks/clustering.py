"""Node clustering (Huang et al., section 5.2), and the linear probe of their section 6.4."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from rege_bench.compute import array
from rege_bench.data.base import stratified_split
from rege_bench.errors import require
from rege_bench.tasks.autoencoding import AutoencoderTask
from rege_bench.tasks.base import Conditions, Outcome, Trial

DEGREE_GROUPS = {"0-2": (0, 2), "3-4": (3, 4), "5-6": (5, 6), "7-8": (7, 8), "9+": (9, np.inf)}


def cluster_scores(classes: np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    """Accuracy, macro F1 and macro precision follow the best one-to-one naming of the clusters."""
    # Numbering clusters by their first node makes ties in the matching independent of their names.
    _, first, clusters = np.unique(clusters, return_index=True, return_inverse=True)
    clusters = np.argsort(np.argsort(first))[clusters]
    size = max(classes.max(), clusters.max()) + 1
    counts = metrics.confusion_matrix(clusters, classes, labels=np.arange(size))
    named = linear_sum_assignment(counts, maximize=True)[1][clusters]
    scores = {
        "accuracy": metrics.accuracy_score(classes, named),
        "nmi": metrics.normalized_mutual_info_score(classes, clusters),
        "f1": metrics.f1_score(classes, named, average="macro", zero_division=0),
        "precision": metrics.precision_score(classes, named, average="macro", zero_division=0),
        "ari": metrics.adjusted_rand_score(classes, clusters),
    }
    return {name: float(score) for name, score in scores.items()}


def linear_probe(
    z: np.ndarray, classes: np.ndarray, degree: np.ndarray, seed: int
) -> tuple[float, dict[str, float]]:
    """Logistic regression on a tenth of each class: its accuracy on the rest, and by degree."""
    split = stratified_split(classes, seed, validation=0)
    rest = np.r_[split.validation, split.test]
    require(len(rest), "Every class has a single labelled node, which leaves nothing to score.")
    probe = LogisticRegression(max_iter=1000).fit(z[split.train], classes[split.train])
    right = probe.predict(z[rest]) == classes[rest]
    groups = {
        name: right[(low <= degree[rest]) & (degree[rest] <= high)]
        for name, (low, high) in DEGREE_GROUPS.items()
    }
    return float(right.mean()), {
        name: round(float(group.mean()), 4) for name, group in groups.items() if len(group)
    }


class Clustering(AutoencoderTask):
    def prepare(self, conditions: Conditions) -> Trial:
        data = self.load(conditions, split=False)
        labelled = data.classes >= 0
        count = len(np.unique(data.classes[labelled]))
        require(
            count > 1, "Clustering is scored against class labels, and needs at least two classes."
        )
        graph = self.prepared(data.graph, conditions)

        def trial(seed: int) -> Outcome:
            fit = self.encode(graph, seed)
            z = array(fit.z)
            clusters = KMeans(count, n_init=10, random_state=0).fit_predict(z)
            probe, by_degree = linear_probe(z, data.classes, graph.degree, seed)
            scores = {
                **cluster_scores(data.classes[labelled], clusters[labelled]),
                "probe_accuracy": probe,
            }
            return Outcome(scores, {"probe_accuracy_by_degree": by_degree}, fit.curves)

        return trial
