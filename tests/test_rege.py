import numpy as np
import plain
import pytest
import torch
from torch.nn.functional import cross_entropy

from rege_bench.compute import seeded, tensor
from rege_bench.defenses import rege
from rege_bench.models.gcn import GCN, GCNNetwork
from rege_bench.models.noise import add_noise
from rege_bench.models.pyg import GAT, SAGE
from rege_bench.training.loop import Training
from rege_bench.uncertainty.data_radii import DataRadii
from rege_bench.uncertainty.model_radii import ModelRadii
from rege_bench.uncertainty.spectrum import Scale
from rege_bench.uncertainty.views import Views


def test_noise_has_each_nodes_own_deviation():
    with seeded(0):
        noisy = add_noise(
            torch.zeros(2, 20_000), torch.tensor([[0.0], [5.0], [2.0]]), torch.tensor([2, 0])
        )
    assert noisy.std(1).tolist() == pytest.approx([2, 0], abs=0.05)


def test_rege_returns_its_best_view_and_stops_after_its_patience(small):
    labels = small.labels()
    fit = rege.REGE(patience=3, training=Training(epochs=20, lr=0.1, select="loss"))(
        small.graph, labels
    )
    losses = fit.curves["validation_loss"]
    assert len(losses) == np.argmin(losses) + 1 + 3
    assert cross_entropy(
        tensor(fit.logits[labels.validation]), tensor(labels.validation_labels)
    ).item() == pytest.approx(min(losses), rel=1e-3)


def test_views_past_the_memory_limit_are_rebuilt_for_each_seed(small, monkeypatch):
    def views(curriculum):
        return [view.indices.tolist() for view in curriculum]

    arguments = Views(), Scale(), small.graph
    expected = views(rege.Curriculum(*arguments))
    monkeypatch.setattr(rege, "KEPT_BYTES", 15_000)
    limited = rege.Curriculum(*arguments)
    next(iter(limited))
    assert len(expected) == 12 and views(limited) == views(limited) == expected
    assert 0 < sum(v.data.nbytes + v.indices.nbytes for v in limited.kept) <= 15_000


@pytest.mark.parametrize("model", [GCN(dropout=0), GAT(dropout=0), SAGE(dropout=0)])
def test_noise_follows_both_layers(model, small):
    """A node's own noise reaches its logits, and through the hidden layer its neighbours'."""
    network, inputs = model.build(30, 3), model.inputs(small.graph)
    noise = torch.eye(60)[:, :1]
    moved = (network(inputs, noise) != network(inputs)).any(1).nonzero()[:, 0].tolist()
    assert moved == sorted([0, *small.graph.adjacency[[0]].indices])
    lonely = model.inputs(small.graph.without_edges())
    for weight in network.second.parameters():
        weight.data.zero_()
    assert network(lonely, noise)[0].all()


@pytest.mark.parametrize(("radius_is", "power"), [("deviation", 1), ("variance", 0.5)])
def test_rege_trains_on_each_view_in_turn_with_noise_from_the_radii(
    radius_is, power, small, monkeypatch
):
    graph, labels, steps, loss = small.graph, small.labels(), [], GCNNetwork.loss
    monkeypatch.setattr(GCNNetwork, "loss", lambda *given: steps.append(given) or loss(*given))
    defense = rege.REGE(
        training=Training(epochs=1), views=Views(max_rank=15), noise=3, radius_is=radius_is
    )
    defense(graph, labels)
    views = list(defense.views.of(graph, Scale()))
    assert len(steps) == len(views) == 3
    for (_, inputs, _, noise), view in zip(steps, views, strict=True):
        expected = plain.normalized(plain.dense(view))[labels.train][:, inputs.hidden_nodes]
        torch.testing.assert_close(inputs.second @ torch.eye(expected.shape[1]), expected)
        np.testing.assert_allclose(noise[:, 0], 3 * DataRadii().of(graph).radii ** power, rtol=1e-5)


def test_reges_noise_changes_what_it_learns(small):
    quiet, noisy = (
        rege.REGE(model=GCN(dropout=0), patience=1, noise=noise)(small.graph, small.labels())
        for noise in (0, 5)
    )
    assert noisy.curves["loss"][0] > 1.1 * quiet.curves["loss"][0]


def test_rege_m_takes_its_noise_from_the_students_intervals(small):
    radii = ModelRadii(teacher_epochs=20, width=16, max_batches=20)
    fit = rege.REGE(radii=radii, patience=1)(small.graph, small.labels())
    widths = radii.of(small.graph, small.labels()).widths
    assert np.corrcoef(fit.radii, widths)[0, 1] > 0.999
