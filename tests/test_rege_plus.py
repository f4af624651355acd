import numpy as np
import plain
import pytest
import scipy.sparse as sp
import torch
from sklearn.linear_model import Ridge as PlainRidge

from rege_bench.attacks.knowledge import labels_known
from rege_bench.attacks.meta_pgd import MetaPGD
from rege_bench.compute import tensor
from rege_bench.data.embedded import Synthetic
from rege_bench.defenses.communities import soundness
from rege_bench.defenses.gcn import Undefended
from rege_bench.defenses.rege_plus import REGEPlus
from rege_bench.defenses.ridge import Ridge, word_weights
from rege_bench.defenses.trusted_spreading import Known
from rege_bench.graph import Labels
from rege_bench.models.operators import WeightedEdges


@pytest.mark.parametrize("filled", [0.08, 0.25, 1])
@pytest.mark.parametrize("shape", [(12, 30), (30, 12)])
def test_ridge_and_its_left_out_predictions_equal_refits(shape, filled, float64):
    rng = np.random.default_rng(0)
    x, y = rng.random(shape) * (rng.random(shape) < filled), rng.random((shape[0], 3))
    ridge = Ridge(sp.csr_array(x), 0.7)
    fitted = ridge.fit(tensor(y))
    np.testing.assert_allclose(fitted(sp.csr_array(x)), PlainRidge(0.7).fit(x, y).predict(x), 1e-5)
    refits = [
        PlainRidge(0.7).fit(np.delete(x, k, 0), np.delete(y, k, 0)).predict(x[[k]])[0]
        for k in range(len(x))
    ]
    np.testing.assert_allclose(ridge.left_out(fitted, tensor(y)), refits, 1e-5)


def test_ridge_takes_many_rows_of_nearly_one_value():
    x = np.repeat(0.5 + 1e-3 * np.random.default_rng(0).random((300_000, 1)), 3, axis=1)
    leverage = Ridge(sp.csr_array(x.astype(np.float32)), 0.01).leverage
    assert leverage.sum() == pytest.approx(1 + 0.075 / (0.075 + 0.01), abs=0.02)


def test_rare_words_weigh_more_and_the_rarest_go_only_past_the_limit():
    x = sp.csr_array(np.array([[1.0, 1, 0], [1, 1, 0], [1, 0, 1]]))
    weights = [np.log(3 / 4) + 1, 1, np.log(3 / 2) + 1]
    np.testing.assert_allclose(word_weights(x, 3), weights, 1e-6)
    np.testing.assert_allclose(word_weights(x, 2), [*weights[:2], 0], 1e-6)
    assert word_weights(2 * x, 3).tolist() == [1, 1, 1]


def test_an_edge_is_trusted_by_its_ends():
    graph = plain.graph_of([(0, 1), (0, 2), (1, 3), (2, 3)], 4)
    p, edges = torch.eye(2)[[0, 0, 1, 1]], WeightedEdges.of(graph.adjacency)
    known = Known(torch.tensor([0]), p[:1])
    first, later = (
        edges.with_values(REGEPlus().trust(edges, known, p, beliefs)).matrix()[*graph.edges.T]
        for beliefs in (None, p)
    )
    np.testing.assert_allclose(first, [0, 0, 1, 1])
    np.testing.assert_allclose(later, [1, 0, 0.05, 1.05], atol=1e-4)


def test_balancing_gives_each_class_its_share_of_the_labels():
    known = Known(torch.arange(9), torch.eye(2)[[0] * 2 + [1] * 7])
    logits = torch.randn(500, 2, generator=torch.Generator().manual_seed(0)) + torch.tensor([3, 0])
    shares = (logits + REGEPlus().balancing(logits, known)).softmax(1).mean(0)
    np.testing.assert_allclose(shares, [0.25, 0.75], atol=0.01)


@pytest.mark.parametrize("featured", [True, False])
def test_the_training_that_attackers_climb_is_the_real_one(featured, small):
    graph, labels = small.graph if featured else small.graph.structure(), small.labels()
    fit = REGEPlus()(graph, labels)
    training = fit.predictor.relaxed_training(graph, labels)
    np.testing.assert_allclose(training(graph), fit.logits, atol=1e-4)
    if featured:
        fewer = graph.flip(graph.edges[::3])
        np.testing.assert_allclose(training(fewer), REGEPlus()(fewer, labels).logits, atol=1e-4)


def test_with_features_it_reads_no_validation_label(small):
    labels = small.labels()
    nothing = labels.train[:0]
    alone = Labels(3, labels.train, labels.train_labels, nothing, nothing)
    np.testing.assert_array_equal(*(REGEPlus()(small.graph, one).logits for one in (labels, alone)))


def test_soundness_by_hand():
    graph = plain.graph_of([(0, 1), (0, 2), (2, 3), (3, 4), (2, 4)], 6)
    labels = Labels(2, np.array([5]), np.array([0]), np.array([0]), np.array([1]))
    assert soundness(np.eye(2)[[0, 0, 1, 1, 0, 0]], graph, labels) == pytest.approx(3 / 4 + 1 / 3)


@pytest.mark.parametrize("featured", [True, False])
def test_it_holds_where_both_kinds_of_labelled_node_are_poisoned(featured):
    data = Synthetic(degree=5 if featured else 20, classes=4 if featured else 2, nodes=400).load()
    graph, labels = data.graph if featured else data.graph.structure(), data.labels()
    known = labels_known("validation_labels", None, data.classes, labels.num_classes, data.split)
    attacked = graph.flip(MetaPGD(rate=0.2, ascent_steps=0, exchanges=25)(graph, known).flips)
    ours, gcn = (
        (defense(attacked, labels).logits.argmax(1) == data.classes)[data.split.test].mean()
        for defense in (REGEPlus(), Undefended())
    )
    assert 1 - ours < 0.6 * (1 - gcn)
