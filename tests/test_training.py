"""The sparse product, the optimiser and the rule that picks an epoch."""

import numpy as np
import plain
import pytest
import torch
from hypothesis import given

from rege_bench.graph import Labels
from rege_bench.models.gcn import GCN
from rege_bench.models.normalization import Normalized, normalized, normalized_values
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.sparse import Sparse
from rege_bench.training.loop import Training
from rege_bench.training.selection import Selection
from rege_bench.training.supervised import train_model


@pytest.mark.parametrize("check", [torch.autograd.gradcheck, torch.autograd.gradgradcheck])
def test_the_sparse_products_have_right_first_and_second_derivatives(check, float64):
    matrix = Sparse(plain.random_graph(8, 0.4, seed=0).x)
    values, left, right = (
        torch.randn(shape, requires_grad=True) for shape in (matrix.values.shape, (8, 3), (5, 3))
    )
    assert check(lambda v, h: (matrix.with_values(v) @ h).square(), (values, right))
    assert check(lambda v, h: (matrix.with_values(v).T @ h).square(), (values, left))
    assert check(lambda a, b: matrix.sampled(a, b).square(), (left, right))


@given(plain.graphs)
def test_every_form_of_the_normalisation_is_the_dense_one(graph):
    n, edges = graph.num_nodes, WeightedEdges.of(graph.adjacency)
    looped = edges.with_loops()
    for form in (
        Sparse(normalized(graph.adjacency)),
        Normalized.of(edges, n),
        Normalized.of(plain.dense(graph.adjacency), n),
        looped.with_values(normalized_values(looped)),
    ):
        torch.testing.assert_close(
            form @ torch.eye(n), plain.normalized(plain.dense(graph.adjacency))
        )


class Scripted(torch.nn.Module):
    """Its logits are its input, and its one weight counts the epochs."""

    def __init__(self):
        super().__init__()
        self.epoch = torch.nn.Parameter(torch.zeros(()))

    def forward(self, margins):
        return torch.stack([margins, torch.zeros(2)], dim=1)


# Epoch:      1        2           3           4           5          6
# Accuracy:   1/2      1           1           1/2         1/2        0
# Loss:       0.81     0.64        0.60        0.38        0.72       1.31
MARGINS = [(1, -1), (0.1, 0.1), (0.2, 0.2), (9, -0.1), (0.5, -0.5), (-1, -1)]


@pytest.mark.parametrize(
    ("rule", "epochs", "kept"),
    [
        ("accuracy", MARGINS, 3),
        ("loss", MARGINS, 4),
        ("either", MARGINS, 4),
        ("last", MARGINS, 6),
        ("loss", [(9, -0.1), (0.1, 0.1), (0.2, 0.2)], 1),
        ("either", [(9, -0.1), (0.1, 0.1), (0.2, 0.2)], 2),
    ],
)
def test_each_selection_rule_restores_its_epoch(rule, epochs, kept):
    network, nodes = Scripted(), np.arange(2)
    selection = Selection(network, Labels(2, nodes + 2, 1 + 0 * nodes, nodes, 0 * nodes), rule)
    for margins in epochs:
        network.epoch.data += 1
        selection.consider(torch.tensor(margins, dtype=torch.float32))
    selection.restore()
    assert network.epoch.item() == selection.kept == kept


@pytest.mark.parametrize("rule", ["loss", "last"])
def test_a_defense_predicts_with_the_epoch_that_it_reports(rule, small):
    import rege_bench as rb

    def fit(epochs, select):
        training = rb.Training(epochs=epochs, lr=0.5, select=select)
        return rb.Undefended(training=training)(small.graph, small.labels())

    selected = fit(60, rule)
    assert (selected.details["epoch"] < 60) == (rule == "loss")
    np.testing.assert_array_equal(selected.logits, fit(selected.details["epoch"], "last").logits)


def test_the_optimiser_is_pytorchs_adam():
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    x, adam = torch.randn(8, 3), torch.optim.Adam(theirs.parameters(), lr=0.01, weight_decay=0.1)
    Training(epochs=20, weight_decay=0.1).run(ours, lambda: ours(x).square().mean())
    for _ in range(20):
        adam.zero_grad()
        theirs(x).square().mean().backward()
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_patience_stops_the_training_and_keeps_the_best_epoch(small):
    training = Training(epochs=500, lr=0.1, select="loss", patience=7)
    trained = train_model(GCN(), training, small.graph, small.labels())
    losses = trained.curves["validation_loss"]
    assert len(losses) - 7 == trained.details["epoch"] == np.argmin(losses) + 1 < 400
