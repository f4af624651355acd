"""The peers of bench.py that are loops and not library calls, written as their users would."""

import copy

import networkx as nx
import numpy as np
import scipy.sparse as sp
import torch
from torch.nn.functional import cross_entropy, dropout, nll_loss
from torch_geometric.nn import GAE, GCNConv

from rege_bench.compute import tensor
from rege_bench.graph import Graph, Labels
from rege_bench.peers import deeprobust


class TwoLayers(torch.nn.Module):
    def __init__(self, widths: tuple[int, int, int], rate: float, cached: bool) -> None:
        super().__init__()
        self.first, self.second = (
            GCNConv(*widths[:2], cached=cached),
            GCNConv(*widths[1:], cached=cached),
        )
        self.rate = rate

    def forward(
        self, x: torch.Tensor, edges: torch.Tensor, weights: torch.Tensor | None = None
    ) -> torch.Tensor:
        return self.second(
            dropout(self.first(x, edges, weights).relu(), self.rate, self.training), edges, weights
        )


def pyg_gcn(graph: Graph, labels: Labels, seed: int) -> None:
    """With the normalisation cached, no dropout on the input, and selection on validation."""
    x, edges = tensor(graph.x.toarray()), tensor(np.stack(graph.adjacency.nonzero()))
    network, best = (
        TwoLayers((x.shape[1], 16, labels.num_classes), 0.5, cached=True),
        (
            np.inf,
            None,
        ),
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(200):
        optimizer.zero_grad()
        cross_entropy(
            network.train()(x, edges)[labels.train], tensor(labels.train_labels)
        ).backward()
        optimizer.step()
        with torch.no_grad():
            loss = cross_entropy(
                network.eval()(x, edges)[labels.validation], tensor(labels.validation_labels)
            )
        if loss < best[0]:
            best = loss, copy.deepcopy(network.state_dict())
    network.load_state_dict(best[1])


def dense_view(view: sp.csr_array, graph: Graph, labels: Labels) -> None:
    """100 epochs on one dense view with dense features, as in the code of REGE's authors."""
    network = deeprobust.load("defense").GCN(
        graph.x.shape[1], 16, labels.num_classes, with_relu=False, device="cpu"
    )
    a, x = (
        deeprobust.load("utils").normalize_adj_tensor(tensor(view.toarray())),
        tensor(graph.x.toarray()),
    )
    optimizer, radii = torch.optim.Adam(network.parameters(), lr=1e-4), torch.rand(len(x), 1)
    for _ in range(100):
        optimizer.zero_grad()
        hidden = network.gc1(x, a)
        logits = network.gc2(dropout(hidden + radii * torch.randn_like(hidden)), a)
        logits = (logits + radii * torch.randn_like(logits)).log_softmax(1)
        nll_loss(logits[labels.train], tensor(labels.train_labels)).backward()
        optimizer.step()


def ricci_flow(graph: Graph, updates: int) -> None:
    from GraphRicciCurvature.OllivierRicci import OllivierRicci

    flow = OllivierRicci(
        nx.Graph(graph.edges.tolist()),
        alpha=0.5,
        base=1,
        method="OTD",
        proc=torch.get_num_threads(),
    )
    flow.compute_ricci_flow(iterations=updates)


def pyg_gae(graph: Graph, norm: str | None, epochs: int) -> None:
    x, edges = tensor(graph.x.toarray()), tensor(np.stack(graph.adjacency.nonzero()))
    model = GAE(TwoLayers((x.shape[1], 32, 16), 0, cached=norm is None))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(epochs):
        for part in (2, 0) if norm else (None,):
            inputs = [x, edges, torch.ones(edges.shape[1])]
            z = model.encode(*inputs)
            loss = model.recon_loss(z, edges)
            if part is not None:
                clean = inputs[part]
                inputs[part] = clean.detach().requires_grad_()
                (g,) = torch.autograd.grad(
                    model.recon_loss(model.encode(*inputs), edges), inputs[part]
                )
                step = (
                    g.sign()
                    if norm == "linf"
                    else g
                    * (clean.norm(dim=-1, keepdim=True) / (g.norm(dim=-1, keepdim=True) + 1e-20))
                )
                inputs[part] = clean + 1e-3 * step
                log_p, log_q = z.log_softmax(1), model.encode(*inputs).log_softmax(1)
                loss = loss + 4 * (log_p.exp() * (log_p - log_q)).sum(1).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()


def _dense_gcn(a: torch.Tensor, x: torch.Tensor, layers: torch.nn.ModuleList) -> torch.Tensor:
    looped = a + torch.eye(len(a))
    scale = looped.sum(1).rsqrt()
    a_hat = scale[:, None] * looped * scale
    return a_hat @ layers[1]((a_hat @ layers[0](x)).relu())


def _dense_parts(graph: Graph, labels: Labels, hidden: int) -> tuple:
    sizes = (graph.x.shape[1], hidden), (hidden, labels.num_classes)
    layers = torch.nn.ModuleList(torch.nn.Linear(*pair) for pair in sizes)
    return tensor(graph.adjacency.toarray()), tensor(graph.x.toarray()), layers


def dense_gadc(graph: Graph, labels: Labels) -> None:
    a, x, layers = _dense_parts(graph, labels, 32)
    unit = torch.nn.functional.normalize(x, dim=1)
    transition = a * (unit @ unit.T) + torch.eye(len(a))
    term = f = x / x.sum(1, keepdim=True) / 2
    for _ in range(6):
        term = transition @ term / 2
        f = f + term
    drop = torch.nn.Dropout(0.5)
    network = torch.nn.Sequential(drop, layers[0], torch.nn.ReLU(), drop, layers[1])
    optimizer = torch.optim.Adam(network.parameters(), lr=0.02, weight_decay=1e-5)
    for _ in range(100):
        optimizer.zero_grad()
        cross_entropy(network.train()(f[labels.train]), tensor(labels.train_labels)).backward()
        optimizer.step()
        with torch.no_grad():
            cross_entropy(network.eval()(f[labels.validation]), tensor(labels.validation_labels))


def dense_rewiring(graph: Graph, labels: Labels, suspects: np.ndarray, rounds: int) -> None:
    a, x, layers = _dense_parts(graph, labels, 50)
    answers = tensor(labels.train_labels)
    for _ in range(rounds):
        optimizer = torch.optim.Adam(layers.parameters(), lr=1e-3)
        for _ in range(3):
            optimizer.zero_grad()
            cross_entropy(_dense_gcn(a, x, layers)[labels.train], answers).backward()
            optimizer.step()
        free = a.clone().requires_grad_()
        loss = cross_entropy(_dense_gcn(free, x, layers)[labels.train], answers)
        gains = (torch.autograd.grad(loss, free)[0] * (2 * a - 1))[suspects]
        row, j = divmod(int(gains.argmax()), len(a))
        a[suspects[row], j] = a[j, suspects[row]] = 1 - a[suspects[row], j]


def dense_adversarial_round(graph: Graph, labels: Labels) -> None:
    """One weight step, 20 steps of PGD from scratch, and 20 draws."""
    a, x, layers = _dense_parts(graph, labels, 32)
    guesses, budget = torch.randint(labels.num_classes, (len(a),)), 0.05 * graph.num_edges

    def loss(s: torch.Tensor) -> torch.Tensor:
        return cross_entropy(_dense_gcn(a + (1 - 2 * a) * (s + s.T), x, layers), guesses)

    s = torch.zeros_like(a)
    loss(s).backward()
    torch.optim.Adam(layers.parameters(), lr=0.01).step()
    for t in range(1, 21):
        (gradient,) = torch.autograd.grad(loss(s.requires_grad_()), s)
        s = (s.detach() + 200 / t**0.5 * gradient).triu(1)
        low, high = 0.0, float(s.max())
        while high - low > 1e-5:
            middle = (low + high) / 2
            low, high = (middle, high) if (s - middle).clamp(0, 1).sum() > budget else (low, middle)
        s = (s - high).clamp(0, 1)
    with torch.no_grad():
        for _ in range(20):
            loss((torch.rand_like(s) < s).float())
