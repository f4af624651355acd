"""What is scored is what is attacked, saved and run on new nodes."""

import json
import sys
from dataclasses import replace

import numpy as np
import plain
import pytest
import scipy.sparse as sp
import torch
from options import DEFENSES, run_on, task_of
from plain import QUICK, ROOT, TINY

import rege_bench as rb
from rege_bench.data.embedded import Synthetic
from rege_bench.models.module import ModuleModel
from rege_bench.models.operators import WeightedEdges
from rege_bench.models.saving import from_arrays, to_arrays

OURS = [name for name in DEFENSES if "deeprobust" not in name]


@pytest.mark.parametrize("name", DEFENSES)
def test_the_predictor_gives_the_scored_logits(name, small):
    fit = task_of(f"defense={name}").defense(small.graph, small.labels())
    same = rb.Graph(small.graph.adjacency, small.graph.features)
    np.testing.assert_allclose(fit.predictor(same), fit.logits, atol=1e-4 * ("deeprobust" in name))
    other = fit.predictor(small.graph.flip(small.graph.edges[::2]))
    assert np.allclose(other, fit.logits, atol=1e-6) == (name == "mlp")


@pytest.mark.parametrize("name", OURS)
def test_evasion_without_flips_scores_as_no_attack(name, small):
    clean, evaded = (
        run_on(small, task_of(f"defense={name}", *attack))[0].metrics["accuracy"]
        for attack in (["attack=none"], ["attack=prbcd", "attack.threat=evasion", "attack.rate=0"])
    )
    assert clean == evaded


@pytest.mark.parametrize("name", OURS)
def test_fractional_edges_give_the_same_logits_and_a_gradient(name, small):
    """A pair of weight 0 is no edge, and a pair of weight 1 is one."""
    graph, defense = small.graph, task_of(f"defense={name}").defense
    predictor = defense(graph, small.labels()).predictor
    pairs = np.array([[0, 59], [7, 30], *graph.edges[:2]])
    both = graph.flip(pairs[:2])
    assert defense.differentiable and both.num_edges == graph.num_edges + 2
    edges = WeightedEdges.of(both.adjacency)
    # GCN-SVD's relaxed form holds its subspace fixed, so it is exact only at the graph itself.
    for other in [graph] if name == "gcn_svd" else [graph, graph.flip(pairs)]:
        values = plain.dense(other.adjacency)[edges.rows, edges.columns].requires_grad_()
        logits = predictor.relaxed_logits(graph, edges.with_values(values))
        np.testing.assert_allclose(logits.detach(), predictor(other), atol=2e-4)
        (gradient,) = torch.autograd.grad(logits.square().sum(), values)
        assert gradient.isfinite().all() and gradient.any() == (name != "mlp")


@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize("name", OURS)
def test_a_saved_predictor_is_the_same_and_takes_new_nodes(name, features, small):
    defense = task_of(f"defense={name}").defense
    graph = small.graph if features else small.graph.structure()
    try:
        defense.check(graph)
    except rb.RegeError as refusal:
        assert "needs node features" in str(refusal)
        pytest.skip("it needs features")
    fit = defense(graph, small.labels())
    description, arrays = to_arrays(fit.predictor)
    restored = from_arrays(json.loads(json.dumps(description)), arrays)
    np.testing.assert_allclose(restored(graph), fit.logits, atol=1e-6)

    adjacency = sp.block_diag([graph.adjacency, sp.csr_array((2, 2))])
    x = sp.vstack([graph.x, graph.x[:2]]) if features else None
    grown = rb.Graph(adjacency, x).flip(np.array([[0, 60], [5, 60]]))
    logits = restored(grown)
    assert logits.shape == (62, 3) and np.isfinite(logits).all()
    np.testing.assert_allclose(logits, fit.predictor(grown), atol=1e-6)


@pytest.mark.parametrize("name", ["gcn", "rege_plus", "gnnguard", "gadc"])
def test_nodes_that_were_held_out_are_predicted_well(name):
    data, known = Synthetic(nodes=300, signal=0.5).load(), 250
    old = rb.Graph(data.graph.adjacency[:known, :known], data.graph.x[:known])
    train, validation = np.arange(40), np.arange(40, 80)
    labels = rb.Labels(4, train, data.classes[train], validation, data.classes[validation])
    predictor = task_of(f"defense={name}", shorter=False).defense(old, labels).predictor
    assert (predictor(data.graph).argmax(1) == data.classes)[known:].mean() > 0.85


def test_other_features_are_refused(small):
    predictor = rb.Undefended(training=rb.Training(epochs=1))(small.graph, small.labels()).predictor
    with pytest.raises(rb.RegeError, match="trained on 30 features, and this graph has 7"):
        predictor(replace(small.graph, features=np.ones((60, 7))))


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ({"class": "subprocess.Popen", "fields": {"dict": []}}, "no part of a model"),
        ({"module": "os.system"}, "no part of a model"),
        ({"class": "tabnanny.NannyNag", "fields": {"dict": []}}, "Import it first"),
    ],
)
def test_a_saved_model_builds_nothing_but_models(description, message):
    with pytest.raises(rb.RegeError, match=message):
        from_arrays(description, {})
    assert "tabnanny" not in sys.modules


def test_the_plugins_filter_meets_the_attackers_edges_too(small):
    defense = task_of("defense=jaccard", "defense.threshold=0.05").defense
    fit, x = defense(small.graph, small.labels()), small.graph.x.toarray()
    strangers = np.argwhere(np.triu(x @ x.T + small.graph.adjacency == 0, k=1))[:50]
    np.testing.assert_array_equal(fit.predictor(small.graph.flip(strangers)), fit.logits)


def test_a_plugin_that_writes_fit_is_scored_and_told_at_once_what_it_cannot_do(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder, name in (("tests/stored", "first_jaccard"), ("examples", "jaccard")):
        cli(f"--config-dir {ROOT}/{folder}/plugin {QUICK} defense={name} runs=2")
    first, today = cli.records()
    assert first["metrics"] == today["metrics"]
    monkeypatch.setattr(rb.Undefended, "train", lambda *_: pytest.fail("It trained."))
    message = cli.refused(
        f"--config-dir {ROOT}/tests/stored/plugin {TINY} defense=first_jaccard attack=prbcd"
        " attack.threat=transfer"
    )
    assert "Jaccard writes its own `fit`" in message and "`preprocess`" in message


def test_a_model_without_edge_gradients_is_refused_before_it_trains(cli, monkeypatch):
    monkeypatch.setattr(rb.Training, "run", lambda *_: pytest.fail("It trained."))
    message = cli.refused(TINY, "defense=gcn model=gat attack=prbcd attack.threat=evasion")
    assert "attack.threat=transfer" in message


def test_a_module_gets_training_selection_and_evasion_from_its_yaml(cli):
    cli(
        f"-m --config-dir {ROOT}/examples/plugin dataset.nodes=200 defense=two_layers runs=1"
        " training.epochs=40 attack=none,prbcd attack.threat=evasion attack.rate=0.3"
        " attack.steps=20 attack.block_size=3000"
    )
    clean, evaded = cli.records()
    assert clean["metrics"]["accuracy"][0] > max(0.8, evaded["metrics"]["accuracy"][0] + 0.1)
    assert 1 <= clean["details"][0]["epoch"] <= 40


def test_the_sizes_reach_a_module_by_name_or_by_place():
    from torch_geometric.nn import GCN, GraphSAGE

    class Odd(torch.nn.Module):
        def __init__(self, width, d, k):
            super().__init__()
            self.sizes = width, d, k

        def forward(self, x, edge_index):
            return x

    assert ModuleModel(network=Odd, arguments={"width": 5}).build(9, 3).module.sizes == (5, 9, 3)
    stock = {"hidden_channels": 4, "num_layers": 2}
    gcn, sage = (ModuleModel(network=kind, arguments=stock) for kind in (GCN, GraphSAGE))
    assert (gcn.build(9, 3).module.in_channels, gcn.build(9, 3).module.out_channels) == (9, 3)
    assert gcn.differentiable and not sage.differentiable
    with pytest.raises(rb.RegeError, match="unexpected keyword argument 'depth'"):
        ModuleModel(network=Odd, arguments={"width": 5, "depth": 1}).build(9, 3)


def test_tensors_are_taken_as_logits(small):
    class Guess(rb.Defense):
        def fit(self, graph, labels, seed):
            return rb.Fit(torch.ones(60, 3, requires_grad=True) * 2)

    assert Guess()(small.graph, small.labels()).logits.sum() == 360
