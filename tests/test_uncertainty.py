import networkx as nx
import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import rege_bench
from rege_bench.data.embedded import Karate, Synthetic
from rege_bench.graph import Graph
from rege_bench.uncertainty import conformal
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import ModelRadii, quantile_loss
from rege_bench.uncertainty.spectrum import Scale, spectrum
from rege_bench.uncertainty.views import Views

FIGURE_3B = [
    1, .41, .5, .45, .16, .22, .19, .24, .29, 0, .16, .01, .02, .31, .07, .08, .12,
    0, 0, .06, .04, .03, .06, .25, .13, .02, .08, .21, .1, .23, .26, .2, .73, .98,
]  # fmt: skip


def test_the_karate_radii_are_the_papers():
    np.testing.assert_allclose(DataRadii().of(Karate().load().graph).radii, FIGURE_3B, atol=0.025)


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize("measure", ["binary_deviation", "standard_deviation", "entropy"])
def test_data_radii_equal_algorithm_1(measure, cut):
    graph = plain.random_graph(43, 0.2, seed=1)
    w = plain.consensus(graph.adjacency.toarray(), range(10, 43, 5), cut)
    p = w / w.sum(axis=1, keepdims=True)
    expected = {
        "binary_deviation": 1 - abs(w - (1 - w)).mean(axis=1),
        "standard_deviation": w.std(axis=1),
        "entropy": -(p * np.log(np.where(p > 0, p, 1))).sum(axis=1) / np.log(43),
    }[measure]
    ours = DataRadii(measure=measure, cut=cut, rescale=False).of(graph)
    np.testing.assert_allclose(ours.radii, expected, atol=1e-5)
    np.testing.assert_allclose(ours.edge_consensus, w[*graph.edges.T], atol=1e-5)


@pytest.mark.parametrize("rule", ["top", "cut"])
def test_views_equal_dense_reconstructions(rule):
    graph = plain.random_graph(43, 0.2, seed=1)
    views = list(Views(rule=rule, max_rank=30).of(graph, Scale()))
    assert len(views) == 6
    for rank, view in zip(range(5, 31, 5), views, strict=True):
        entries = plain.reconstruction(graph.adjacency.toarray(), rank)
        bar = (
            np.sort(entries, axis=None)[-graph.adjacency.nnz] - 1e-9
            if rule == "top"
            else (entries.min() + entries.max()) / 2
        )
        assert np.array_equal(view.toarray(), entries >= bar)


@pytest.mark.parametrize(
    "graph", [nx.cycle_graph(30), nx.complete_graph(25), nx.empty_graph(12), nx.cycle_graph(3)]
)
def test_nodes_that_are_alike_get_the_least_radius(graph):
    np.testing.assert_allclose(rege_bench.data_radii(graph), 1e-4)


def test_radii_do_not_depend_on_the_order_of_the_nodes_despite_equal_eigenvalues():
    a = nx.to_scipy_sparse_array(nx.balanced_tree(3, 3))
    order = np.random.default_rng(0).permutation(40)
    np.testing.assert_allclose(
        rege_bench.data_radii(a[order][:, order]), rege_bench.data_radii(a)[order], atol=1e-4
    )


@pytest.mark.parametrize("cut", [False, True])
def test_unscaled_radii_stay_in_the_unit_range_over_many_views(cut):
    radii = DataRadii(cut=cut, rescale=False).of(Synthetic().load().graph).radii
    assert radii.min() >= 0 and radii.max() <= 1


def test_energy_of_a_clique():
    clique = Graph(np.ones((4, 4)) - np.eye(4))  # Eigenvalues 3, -1, -1, -1.
    assert [spectrum(clique, 4).energy(rank) for rank in (1, 4)] == pytest.approx([9 / 12, 1])


def test_the_approximation_keeps_the_large_entries_and_follows_the_radii():
    graph = Synthetic(nodes=500).load().graph
    few, all_anchors = (Scale(exact_up_to=100, components=40, anchors=k) for k in (250, 500))
    radii = [DataRadii().of(graph, scale).radii for scale in (few, all_anchors)]
    np.testing.assert_allclose(*radii, atol=0.02)
    assert np.corrcoef(radii[0], DataRadii().of(graph).radii)[0, 1] > 0.4
    ours, exact = (list(Views(max_rank=20).of(graph, scale))[-1] for scale in (few, Scale()))
    assert (ours * exact).nnz > 0.8 * exact.nnz


def test_hand_worked_conformal_values():
    assert conformal.scores(np.array([0, 0]), np.array([2, 2]), np.array([3, 0.5])).tolist() == [
        1,
        -0.5,
    ]
    scores = np.arange(39.0)[:, None]
    assert conformal.correction(scores, 0.05).tolist() == [37]
    assert conformal.correction(scores[:19], 0.05).tolist() == [18]
    assert conformal.correction(scores[:18], 0.05).tolist() == [np.inf]
    loss = quantile_loss(
        torch.tensor([[[0.0], [3.0]]]), torch.tensor([[1.0]]), torch.tensor([0.1, 0.9])
    )
    assert loss.item() == pytest.approx((0.1 * 1 + 0.1 * 2) / 2)


@given(st.integers(19, 80), st.integers(0, 100))
def test_leaving_each_node_out_covers_at_least_the_level(count, seed):
    scores = np.random.default_rng(seed).normal(size=(count + 1, 2))
    covered = [
        scores[k] <= conformal.correction(np.delete(scores, k, axis=0), 0.05)
        for k in range(count + 1)
    ]
    assert (np.mean(covered, axis=0) >= 0.95 - 1e-9).all()


def test_model_radii_span_the_unit_range_and_cover_fresh_nodes():
    data = Synthetic(nodes=800).load()
    result = ModelRadii(teacher_epochs=300, width=32).of(data.graph, data.labels())
    assert (result.radii.min(), result.radii.max()) == pytest.approx((1e-4, 1 + 1e-4))
    assert np.corrcoef(result.radii, result.widths)[0, 1] > 0.999
    assert 0.88 < result.coverage < 1
